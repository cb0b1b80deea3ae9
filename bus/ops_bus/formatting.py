"""Times, money and counts as people read them. Nothing here reads a clock, so the rules may use it."""

import itertools
import math
from datetime import date, datetime, tzinfo
from typing import Final

Zone = tzinfo | None
LOCAL: Final = None  # The machine's own zone, which a rule must not use.

MINUTE, HOUR, DAY = 60, 3600, 86400
_UNITS = (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", 1))


def format_duration(seconds: float) -> str:
    """The two largest units: `45s`, `3m02s`, `5m`, `3h12m`. Never negative."""
    if 0 < seconds < 0.95:
        return f"{seconds:.1f}s"
    left = math.floor(max(seconds, 0) + 0.5)
    for (unit, size), (next_unit, next_size) in itertools.pairwise(_UNITS):
        if left >= size:
            rest = left % size // next_size
            return f"{left // size}{unit}" + (f"{rest:02}{next_unit}" if rest else "")
    return f"{left}s"


def format_rough_duration(seconds: float) -> str:
    """Without the seconds from ten minutes on, so that a screen is not always flickering."""
    return format_duration(seconds // MINUTE * MINUTE if seconds >= 10 * MINUTE else int(seconds))


def format_age(moment: float, now: float) -> str:
    """The largest unit only: `3h`."""
    seconds = max(int(now - moment), 0)
    size = next((size for _, size in _UNITS if seconds >= size), 1)
    return format_duration(seconds // size * size)


def format_ago(moment: float, now: float) -> str:
    """`3h12m ago`."""
    return f"{format_duration(round(now - moment))} ago"


def format_clock(moment: float, zone: Zone, *, seconds: bool = False) -> str:
    """`07:05`, or `07:05:09`."""
    return datetime.fromtimestamp(moment, zone).strftime("%H:%M:%S" if seconds else "%H:%M")


def format_weekday_clock(moment: float, zone: Zone) -> str:
    """`Tue 07:05`."""
    return f"{datetime.fromtimestamp(moment, zone):%a %H:%M}"


def format_date(day: date, *, year: bool = False) -> str:
    """`3 Mar`, or `3 Mar 2026`."""
    return f"{day.day} {day:%b %Y}" if year else f"{day.day} {day:%b}"


def format_day(moment: float, zone: Zone, *, year: bool = False) -> str:
    """The date of a moment, as `format_date` writes it."""
    return format_date(datetime.fromtimestamp(moment, zone), year=year)


def format_day_clock(moment: float, zone: Zone, *, year: bool = False) -> str:
    """`3 Mar 07:05`, or `3 Mar 2026 07:05`."""
    return f"{format_day(moment, zone, year=year)} {format_clock(moment, zone)}"


def format_month(moment: float, zone: Zone) -> str:
    """`2026-03`."""
    return f"{datetime.fromtimestamp(moment, zone):%Y-%m}"


def format_short_time(moment: float, now: float, zone: Zone) -> str:
    """The time of day if that is unambiguous, else the day, else the month."""
    distance = abs(now - moment)
    if distance < 0.9 * DAY:
        return format_clock(moment, zone)
    return format_day(moment, zone) if distance < 300 * DAY else format_month(moment, zone)


def format_full_time(moment: float, zone: Zone) -> str:
    """`3 Mar 2026 07:05:09`."""
    return f"{format_day(moment, zone, year=True)} {format_clock(moment, zone, seconds=True)}"


def format_timestamp(moment: float, zone: Zone, *, seconds: bool = False) -> str:
    """`2026-03-03 07:05`, or `2026-03-03 07:05:09`."""
    return f"{datetime.fromtimestamp(moment, zone):%Y-%m-%d} {format_clock(moment, zone, seconds=seconds)}"


def format_iso(moment: float | None, zone: Zone) -> str | None:
    """`2026-03-03T07:05:09+01:00`, or None for no time, which imported history may have."""
    if not moment:
        return None
    return datetime.fromtimestamp(moment, zone).astimezone(zone).isoformat(timespec="seconds")


def format_dollars(amount: float, places: int = 2) -> str:
    """`$1,234.50`."""
    return f"${amount:,.{places}f}"


def format_cost(cost: float | None) -> str:
    """Dollars, but a cost that is unknown or below a cent never reads as `$0.00`."""
    if cost is None:
        return "unknown"
    return format_dollars(cost) if cost >= 0.01 or cost == 0 else "<$0.01"


def format_count(number: float) -> str:
    """`950`, `12.3k`, `4.5M`."""
    for suffix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"


def format_size(size: int) -> str:
    """`950 bytes`, `12.3 kB`, `4.5 MB`."""
    count = format_count(size)
    return f"{count[:-1]} {count[-1]}B" if count[-1].isalpha() else counted(size, "byte")


def format_share(share: float) -> str:
    """`99.9%`. It is rounded down, so that `100%` means all."""
    return f"{int(share * 1000) / 10:g}%"


def counted(count: int, noun: str) -> str:
    """`1 run`, `1,200 runs`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
