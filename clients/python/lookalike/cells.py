"""Gives types to values that were written as text."""

import re

from lookalike.values import EXACT_INTEGERS, Scalar

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
_FLAGS = {"true": True, "false": False}


def parse_cell(text: str) -> Scalar:
    """A number or a flag where nothing is lost by it, so 00123 stays text."""
    if _NUMBER.fullmatch(text) and abs(float(text)) < EXACT_INTEGERS:
        return float(text)
    return _FLAGS.get(text.lower(), text)
