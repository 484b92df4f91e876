"""Reads dates as people and programs write them, and spells them as ISO text."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

_ISO = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d)?)?")
_TIME = re.compile(
    r"(?:T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?P<seconds>:\d\d(?:[.,]\d+)?)? ?(?P<half>[AP]M)?"
    r" ?(?P<utc>Z|UTC|GMT)?(?P<offset>[-+]\d\d(?::?\d\d)?)?\Z",
    re.IGNORECASE,
)
_DAY = re.compile(r"(\d{4}|\d\d?)([-/.:])(\d\d?)\2(\d{4}|\d\d?)")
_MONTH_NAME = re.compile(r"\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)", re.IGNORECASE)
_MONTH_NAME_FORMATS = (
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"),
    *("%a %d %b %Y", "%A %d %B %Y", "%A %B %d %Y"),
)
# What a spreadsheet shows of a date that lost its format: five digits reach from 1927 to 2173.
_DAY_NUMBER = re.compile(r"[1-9]\d{4}([.,]\d+)?")
_DAY_ZERO = datetime(1899, 12, 30)
_SECONDS_A_DAY = 86_400


def is_iso(text: str) -> bool:
    return bool(_ISO.fullmatch(text))


def is_date(cell: str) -> bool:
    return any(_moment(cell, day_first) for day_first in (True, False))


def read_dates(cells: Mapping[int, str], day_first: bool) -> Mapping[int, str]:
    """A column as text that sorts in order of time, or nothing if a cell is no date."""
    moments = {}
    for line, cell in cells.items():
        if not (moment := _moment(cell, day_first) or _from_number(cell)):
            return {}
        moments[line] = moment
    if not any(map(is_date, cells.values())):
        return {}
    zoned = {n: m for n, m in moments.items() if isinstance(m, datetime) and m.tzinfo}
    if len({moment.utcoffset() for moment in zoned.values()}) > 1:
        moments |= {line: moment.astimezone(UTC) for line, moment in zoned.items()}
    elif all(map(is_iso, cells.values())) and len({shape(cell) for cell in cells.values()}) == 1:
        return cells
    return {line: moment.isoformat() for line, moment in moments.items()}


def shape(cell: str) -> str:
    return re.sub(r"\d", "0", cell)


def _moment(cell: str, day_first: bool) -> date | None:
    text = " ".join(cell.split())
    clock = _TIME.search(text)
    with suppress(ValueError, OverflowError):
        day = _day(text[: clock.start()] if clock else text, day_first)
        if not (day and clock):
            return day
        moment = datetime.combine(day, _time(clock))
        moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)  # may leave the calendar
        return moment
    return None


def _day(text: str, day_first: bool) -> date | None:
    if not (found := _DAY.fullmatch(text)):
        return _day_with_month_name(text)
    first, separator, second, third = found.groups()
    if len(first) == 4:
        return date(int(first), int(second), int(third))
    # Only the day-first countries write dots.
    day, month = (first, second) if day_first or separator == "." else (second, first)
    return date(int(third), int(month), int(day)) if len(third) == 4 else None


def _day_with_month_name(text: str) -> date | None:
    if not _MONTH_NAME.search(text):  # strptime is slow to refuse
        return None
    words = re.sub(r"[-,.]|(?<=\d)(st|nd|rd|th)\b", " ", text).strip()
    for format in _MONTH_NAME_FORMATS:
        with suppress(ValueError):
            return datetime.strptime(words, format).date()
    return None


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].upper() == "PM")
    offset = clock["offset"] or ("Z" if clock["utc"] else "")
    return time.fromisoformat(f"{hour:02}:{clock['minute']}{clock['seconds'] or ''}{offset}")


def _from_number(cell: str) -> date | None:
    """Among dates, 45322 and 20240131 are dates too."""
    if _DAY_NUMBER.fullmatch(cell):
        days = float(cell.replace(",", "."))
        moment = _DAY_ZERO + timedelta(seconds=round(days * _SECONDS_A_DAY))
        return moment.date() if days.is_integer() else moment
    with suppress(ValueError):
        return date.fromisoformat(cell) if re.fullmatch(r"(19|20)\d{6}", cell) else None
    return None
