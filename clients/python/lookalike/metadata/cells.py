"""Gives types to values that were written as text, a column at a time."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial

from lookalike.values import Scalar

# A double keeps this many digits, so a longer number is a code.
EXACT_DIGITS = 15

_FLAGS = {"true": True, "false": False}
_NO_VALUE = re.compile(r"#?n/?a|nan|null|none|-|#(div/0|value|ref|num|null)!|#name\?", re.I)
_CURRENCY = re.compile(r"\s*([$€£¥₹]|\b(?:kr|USD|EUR|GBP|CHF)\b\.?)\s*")
_NUMBERS = {
    point: re.compile(
        rf"-?(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}'\u2019\s]\d{{3}})+|(?=\.\d))"
        rf"(?:[{point}]\d+)?(?:[eE][-+]\d\d?)?",
        re.ASCII,
    )
    for point, group in (".,", ",.")
}
_DATE = re.compile(
    r"(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)(?: (\d\d?):(\d\d)(?::(\d\d))? ?([AP]M)?)?"
)
_MONTH_NAME_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")

type Reading = Callable[[str], Scalar | None]


class Ambiguous(Exception):
    def __init__(self, line: int, readings: list[Scalar], options: str) -> None:
        super().__init__(f"may be {' or '.join(map(str, readings))}; choose with {options}")
        self.line = line


def parse_cell(text: str) -> Scalar:
    """A number or a flag where it plainly is one, so 00123 stays text."""
    number = _number(text, ".") if re.fullmatch(r"[-.\d]+", text) else None
    return _FLAGS.get(text.lower(), text) if number is None else number


def parse_column(
    cells: Mapping[int, str], decimal_comma: bool | None, day_first: bool | None
) -> Mapping[int, Scalar]:
    """Takes cells by line. They become flags, numbers or ISO dates only if all of them can."""
    filled = {line: cell for line, cell in cells.items() if not _NO_VALUE.fullmatch(cell)}
    points = {None: ".,", False: ".", True: ","}[decimal_comma]
    orders = (True, False) if day_first is None else (day_first,)
    currencies = {found[1] for cell in filled.values() if (found := _CURRENCY.search(cell))}
    return (
        _read(filled, [lambda cell: _FLAGS.get(cell.lower())], "")
        or _read(
            filled,
            [partial(_number, point=point) for point in points if len(currencies) < 2],
            "--decimal-point or --decimal-comma",
        )
        or _read(
            filled,
            [partial(_date, day_first=order) for order in orders],
            "--day-first or --month-first",
        )
        or cells
    )


def is_number(cell: str) -> bool:
    return any(_number(cell, point) is not None for point in _NUMBERS)


def type_of(value: Scalar) -> str:
    """A date is text too, but of a kind that sorts in order of time."""
    if isinstance(value, str):
        return "date" if re.match(r"\d{4}-\d\d-\d\d(T|\Z)", value) else "text"
    return "flag" if isinstance(value, bool) else "number"


def _read(cells: Mapping[int, str], readings: list[Reading], options: str) -> dict[int, Scalar]:
    """The values under the readings that fit every cell, which must agree."""
    fits = [values for reading in readings if (values := _read_all(cells, reading))]
    for line in cells if len(fits) > 1 else ():
        if fits[0][line] != fits[1][line]:
            raise Ambiguous(line, [values[line] for values in fits], options)
    return fits[0] if fits else {}


def _read_all(cells: Mapping[int, str], reading: Reading) -> dict[int, Scalar]:
    values = {}
    for line, cell in cells.items():
        if (value := reading(cell)) is None:
            return {}
        values[line] = value
    return values


def _number(cell: str, point: str) -> float | None:
    text = " ".join(_CURRENCY.sub("", cell, count=1).replace("\u2212", "-").split())
    text = re.sub(r"^\((.*)\)$", r"-\1", text)  # as accountants write a negative
    if not _NUMBERS[point].fullmatch(text):
        return None
    plain = re.sub(rf"[^-+\deE{point}]", "", text).replace(",", ".")
    return float(plain) if abs(float(plain)) < 10**EXACT_DIGITS else None


def _date(cell: str, day_first: bool) -> str | None:
    if not (found := _DATE.fullmatch(cell)):
        return _date_with_month_name(cell)
    first, separator, second, third, hour, minute, seconds, half = found.groups()
    if len(first) == 4:
        year, month, day = first, second, third
    elif len(third) == 4:
        # Only the day-first countries write dots.
        year, month, day = (
            third,
            *((second, first) if day_first or separator == "." else (first, second)),
        )
    else:
        return None
    hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour or 0)
    with suppress(ValueError):
        moment = datetime(
            int(year), int(month), int(day), hours, int(minute or 0), int(seconds or 0)
        )
        return moment.isoformat() if hour else moment.date().isoformat()
    return None


def _date_with_month_name(cell: str) -> str | None:
    for format in _MONTH_NAME_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(re.sub(r"[-,]", " ", cell), format).date().isoformat()
    return None
