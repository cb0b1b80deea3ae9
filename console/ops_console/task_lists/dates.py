"""Reads a date, however it is spelt.

dateutil does the parsing. What is here refuses where it would guess (the order of day and month, a missing
year, a zone such as EST), and reads what it cannot: numbers, and GMT+2.
"""

import contextlib
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo

from dateutil import parser, tz

_NUMERIC = re.compile(r"(?<![\d/.:-])(\d\d?)([/.-])(\d\d?)\2(?:\d{4}|\d\d)(?!\d)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC)(?=[+-])")  # dateutil would reverse its sign.
_ZONE_REMARK = re.compile(r"(?<=[+-]\d{4}) \(.*\)$")  # JavaScript, and so Linear, adds the zone's long name.
_SERIAL_DAYS = range(20_000, 80_000)  # As spreadsheets count them: the years 1954 to 2119.
_SERIAL_ZERO = datetime(1899, 12, 30)


class AmbiguousDate(ValueError):
    """Either of a date's first two numbers could be the day."""


def day_comes_first(dates: Iterable[str]) -> bool | None:
    """Whether the dates of one file have the day first. None if they do not show it, or disagree."""
    pairs = [(int(found[1]), int(found[3])) for date in dates if (found := _NUMERIC.search(date))]
    shown = {first > 12 for first, second in pairs if max(first, second) > 12}
    return shown.pop() if len(shown) == 1 else None


def moment_of(text: str, *, day_first: bool | None = None, zone: tzinfo = UTC) -> float:
    """Seconds since 1970. `zone` is for dates that name none. Raises ValueError."""
    numeric = _NUMERIC.search(text)
    if numeric and day_first is None:
        first, second = int(numeric[1]), int(numeric[3])
        day_first = first > 12 or (numeric[2] == "." and second <= 12)
        if first != second and max(first, second) <= 12 and numeric[2] != ".":
            raise AmbiguousDate(f"{text!r} could have its day or its month first")
    try:
        moment = _from_number(text) or _from_words(text, bool(numeric and day_first))
        seconds = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except (ValueError, OverflowError, OSError):
        seconds = -1
    if not 0 < seconds < 1e10:
        raise ValueError(f"{text[:80]!r} is not a date: write it like 2026-08-20 or 2026-08-20T14:30+02:00")
    return seconds


def _from_number(text: str) -> datetime | None:
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text.replace(",", "."))
    if int(number) in _SERIAL_DAYS:
        return _SERIAL_ZERO + timedelta(seconds=round(number * 86400))
    if number < 1e8 or number > 1e13:
        return None  # 20260820, perhaps with a time.
    return datetime.fromtimestamp(number / 1000 if number > 1e10 else number, UTC)


def _from_words(text: str, day_first: bool) -> datetime:
    with contextlib.suppress(ValueError):  # It is much faster, and also knows week dates.
        return datetime.fromisoformat(text)
    # Year 4, a leap year, is refused later: a date without a year is not guessed at.
    if len(text) > 200:
        raise ValueError("dateutil would take very long over it")
    bare = _NAMED_OFFSET.sub("", _ZONE_REMARK.sub("", text))
    return parser.parse(bare, default=datetime(4, 1, 1), dayfirst=day_first, tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise ValueError(f"{name} is an ambiguous time zone")
    return None if offset is None else tz.tzoffset(name, offset)
