"""Dates in metadata, and the stretches of time that filters name."""

import calendar
import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from lookalike_services.core.metadata import Scalar

_MICROSECOND = timedelta(microseconds=1)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?", re.ASCII)
_PERIOD = re.compile(
    r"(\d{4})(?:[-/.:](\d\d?)(?:[-/.:](\d\d?)"
    r"(?:[Tt ](\d\d?)(?::(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?)? ?([Zz]|[-+]\d\d(?::?\d\d)?)?)?)?)?",
    re.ASCII,
)


class Moment(NamedTuple):
    """In microseconds: what its clock showed, and how far that was ahead of UTC, if known."""

    clock: int
    offset: int | None


class Period(NamedTuple):
    start: Moment
    length: int  # microseconds


def moment_of(text: str) -> Moment | None:
    """None unless the text is an ISO date. A day counts as its first moment."""
    try:
        return _moment(datetime.fromisoformat(text)) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None


def period_of(operand: Scalar) -> Period | None:
    """All of the year, month, day, hour, minute or second that is named, with the year first."""
    text = operand if isinstance(operand, str) else repr(operand).removesuffix(".0")
    if not (found := _PERIOD.fullmatch(text)) or (text != operand and not text.isdigit()):
        return None
    *parts, fraction, offset = found.groups()
    given = [int(part) for part in parts if part]
    year, month, day, hour, minute, second = given + [0, 1, 1, 0, 0, 0][len(given) :]
    try:
        start = datetime.fromisoformat(
            f"{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}"
            f".{fraction or 0}{(offset or '').upper()}"
        )
    except ValueError:
        return None
    days = [365 + calendar.isleap(year), calendar.monthrange(year, month)[1], 1]
    seconds = [*(86_400 * each for each in days), 3600, 60, 1][len(given) - 1]
    return Period(_moment(start), 1 if fraction else seconds * 10**6)


def _moment(time: datetime) -> Moment:
    clock = time.replace(tzinfo=UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    offset = time.utcoffset()
    return Moment(clock // _MICROSECOND, None if offset is None else offset // _MICROSECOND)
