"""Reads what is typed after `--since`."""

import re
from datetime import datetime, timedelta, tzinfo

from ops_bus.formatting import DAY, format_timestamp
from ops_bus.times import AmbiguousDuration, Duration, time_of_day

_NUMBER = re.compile(r"(?!\d{8}$)[\d.]{1,8}")  # Eight digits are a date, and more are seconds since 1970.
_CLOCK = re.compile(r"(?i)(?:(today|yesterday) ?)?(\d\d?:\d\d(?::\d\d)?)?")
_LENGTH = re.compile(r"(?i)(?:last )?(\d[a-z\d. ,]*?[a-z])(?: ago)?")
_LONGEST = 80


def moment_since(typed: str, now: float, zone: tzinfo) -> float:
    """A moment of the past, in seconds since 1970. Raises ValueError."""
    text = " ".join(typed.split())
    if _NUMBER.fullmatch(text):
        raise ValueError(f"{text!r} has no unit: write {text}d for days or {text}h for hours")
    moment = None
    if 0 < len(text) <= _LONGEST:
        moment = _by_clock(text, now, zone) or _by_length(text, now) or _by_date(text, zone)
    if moment is None:
        raise ValueError(
            f"{text[:_LONGEST]!r} is neither a length of time, such as 7d, 36h or 2w, "
            "nor a date with its year, such as 2026-12-24 or '2026-12-24 22:00'"
        )
    if moment > now:
        raise ValueError(f"{text!r} is in the future: it is now {format_timestamp(now, zone)} in {zone}")
    return moment


def _by_clock(text: str, now: float, zone: tzinfo) -> float | None:
    """A time with no day is the last at which the clock showed it."""
    if not (found := _CLOCK.fullmatch(text)):
        return None
    day, clock = (found[1] or "").lower(), time_of_day(found[2] or "0:00")
    moment = datetime.combine(datetime.fromtimestamp(now, zone).date(), clock, zone)
    is_yesterday = day == "yesterday" or (not day and moment.timestamp() > now)
    return (moment - timedelta(days=is_yesterday)).timestamp()


def _by_length(text: str, now: float) -> float | None:
    try:
        found = _LENGTH.fullmatch(text)
        return max(now - Duration.parse(found[1]), DAY) if found else None  # No zone's date is before 1970.
    except AmbiguousDuration:
        raise
    except ValueError:
        return None


def _by_date(text: str, zone: tzinfo) -> float | None:
    from ops_console.task_lists.dates import AmbiguousDate, moment_of  # Slow: it brings in dateutil.

    try:
        return moment_of(text.upper(), zone=zone)
    except AmbiguousDate as error:
        raise ValueError(f"{error}: write it like 2026-12-24") from None
    except ValueError:
        return None
