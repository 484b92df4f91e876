"""Tells versions and other codes, in which 1.10 is not 1.1, from quantities."""

import re
from collections.abc import Collection

_CODE_WORDS = re.compile(
    r"\b(v|ver|vers|version|release|rev|revision|firmware|fw|build|edition|os"
    r"|sku|code|id|chapter|section|clause)s?\b"
)
_QUANTITY_WORDS = re.compile(
    r"\b(price|cost|amount|total|fee|tax|rate|rating|score|weight|mass|width|height|length|depth"
    r"|size|volume|area|ratio|lat|latitude|lon|longitude|usd|eur|gbp|kg|cm|mm)s?\b"
)
_DOTTED = re.compile(r"(\d+)[.,](\d+)")


def are_versions(key: str, cells: Collection[str]) -> bool:
    """Whether a cell would lose a zero that the key's name, or another cell, shows to matter."""
    if _names(_QUANTITY_WORDS, key) or not (losing := _ending_in_zero(cells)):
        return False
    both_spellings = not {cell.rstrip("0") for cell in losing}.isdisjoint(cells)
    return _names(_CODE_WORDS, key) or (both_spellings and _counts_up(cells))


def may_be_version(key: str, cells: Collection[str]) -> str | None:
    """A cell such as 3.10 beside 3.9, where nothing says which is the greater."""
    if _names(_QUANTITY_WORDS, key) or not _counts_up(cells):
        return None
    return next((cell for cell in cells if re.fullmatch(r"\d\d?\.[1-4]0", cell)), None)


def _ending_in_zero(cells: Collection[str]) -> list[str]:
    return [cell for cell in cells if _DOTTED.fullmatch(cell) and cell.endswith("0")]


def _counts_up(cells: Collection[str]) -> bool:
    """Minor versions start with one digit and are never padded, as cents are."""
    minors = [found[2] for cell in cells if (found := _DOTTED.fullmatch(cell))]
    is_padded = any(len(minor) > 1 and minor[0] == "0" for minor in minors)
    return any(len(minor) == 1 for minor in minors) and not is_padded


def _names(words: re.Pattern[str], key: str) -> bool:
    return bool(words.search(re.sub(r"(?<=[a-z])(?=[A-Z])|[_\d]", " ", key).lower()))
