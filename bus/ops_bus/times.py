"""Times as a config gives them: durations, zones, times of day and timetables."""

import datetime
import re
import zoneinfo
from typing import NamedTuple

import pytimeparse2

from ops_bus.formatting import format_duration

# Text that people read in two ways, each with the spellings that leave no doubt. The M of 1H30M is clear.
_AMBIGUOUS = {
    r"([\d.]+)\s*M": r"\1m for minutes or \1mo for months",
    r"(?i)([\d.]+)\s*y[a-z]*[\s,/]*([\d.]+)\s*m": r"\1y\2mo for months or \1y\2min for minutes",
    r"(\d+):(\d\d)": r"\1h\2m or \1m\2s",
    r":(\d\d)": r"\1m or \1s",
}


class AmbiguousDuration(ValueError):
    """Text that could mean either of two durations."""


class Duration(float):
    """Seconds, written as a number or as text such as `90s`, `5m` or `1h30m`."""

    @classmethod
    def parse(cls, value: object) -> "Duration":
        seconds: object = value
        if isinstance(value, str):
            for pattern, spellings in _AMBIGUOUS.items():
                if found := re.fullmatch(pattern, value.strip().lstrip("+ ")):
                    raise AmbiguousDuration(f"{value!r} is ambiguous: write {found.expand(spellings)}")
            seconds = pytimeparse2.parse(value)
        if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds < 1e10:
            raise ValueError(f"{value!r} is not a duration: write seconds above 0, or 90s, 5m, 1h30m")
        return cls(seconds)


def checked_zone(name: str) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"timezone {name!r} is unknown: use a name such as Europe/Berlin") from None


def time_of_day(text: str) -> datetime.time:
    try:
        hour, minute, *second = map(int, text.split(":"))
        (seconds,) = second or [0]
        return datetime.time(hour, minute, seconds)
    except ValueError:
        raise ValueError(f"{text!r} is not a time of day: write HH:MM or HH:MM:SS") from None


class Timetable(NamedTuple):
    """When something recurs: `every` so many seconds, or else by a `cron` expression in `timezone`."""

    every: float | None = None
    cron: str = ""
    timezone: str = "UTC"

    @property
    def zone(self) -> zoneinfo.ZoneInfo:
        return checked_zone(self.timezone)

    @property
    def is_fixed(self) -> bool:
        """Whether it names its minutes and its hours. Such a time comes once, whatever the clock does."""
        return bool(self.cron) and not any(field.startswith("*") for field in self.cron.split()[-5:-3])

    def next_after(self, moment: float) -> float:
        """Raises ValueError for a bad `cron`. Around a change of the clocks, this follows Debian's cron."""
        if self.every:
            return moment + self.every
        from cronsim import CronSim, CronSimError

        try:
            times = CronSim(self.cron, datetime.datetime.fromtimestamp(moment, self.zone))
            # When an hour is repeated, cronsim gives a fixed time's first occurrence, even if that is past.
            return next(at for each in times if (at := each.timestamp()) > moment)
        except (CronSimError, StopIteration) as error:
            cause = str(error).lower() or "it never comes"
            remedy = 'write five fields, such as "30 2 * * *"'
            raise ValueError(f"cron = {self.cron!r}: {cause}; {remedy}") from None

    def slot_of(self, due: float, began: float) -> float:
        """The time to count on from. A small delay does not add up, and a long one is not made up for."""
        return due if self.every and began - due < self.every / 2 else began

    def words(self, *, with_zone: bool = False) -> str:
        """`every 5m` or `cron 30 2 * * *`. Rows store this, and compare it to notice a change."""
        if self.every:
            return f"every {format_duration(self.every)}"
        return f"cron {self.cron}, {self.timezone}" if with_zone else f"cron {self.cron}"
