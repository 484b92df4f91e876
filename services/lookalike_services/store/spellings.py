"""The ways in which Unicode can spell one id: é is typed whole, and macOS saves it in two."""

from itertools import product
from math import prod
from unicodedata import normalize

MOST_SPELLINGS = 64


def other_spellings(image_id: str) -> list[str]:
    """Each name in a path has its own form, since another program may have made it."""
    if image_id.isascii():
        return []
    names = [_forms(name) for name in image_id.split("/")]
    mixed = product(*names) if prod(map(len, names)) <= MOST_SPELLINGS else ()
    spellings = dict.fromkeys([*_forms(image_id), *map("/".join, mixed)])
    return [each for each in spellings if each != image_id]


def _forms(text: str) -> list[str]:
    return list(dict.fromkeys([normalize("NFC", text), normalize("NFD", text)]))
