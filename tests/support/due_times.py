"""When a job is due, worked out minute by minute from cron(8)'s words, with none of the product's code."""

from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

MINUTE = timedelta(minutes=1)


class Job(NamedTuple):
    """Of a `cron`, only the minute and the hour are read."""

    name: str
    cron: str = ""
    every: int = 0
    zone: str = "Europe/Berlin"
    seconds: float = 0  # That its command takes.

    @property
    def schedule(self):
        return f"every = {self.every}" if self.every else f'cron = "{self.cron}"\ntimezone = "{self.zone}"'

    def due_times(self, since, until):
        """`since` is when the job was declared."""
        if self.every:
            return [since + self.every * count for count in range(1, int((until - since) / self.every) + 1)]
        return list(self._by_cron(int(since // 60 * 60), int(until)))

    def _by_cron(self, since, until):
        """A job with a wildcard goes by the clock's face. Any other, by the furthest that it has come."""
        has_wildcard = any(field.startswith("*") for field in self.cron.split()[:2])
        furthest = self._face(since)
        for moment in range(since + 60, until + 1, 60):
            face = self._face(moment)
            reached = [furthest + MINUTE * (count + 1) for count in range((face - furthest) // MINUTE)]
            furthest = max(furthest, face)
            if any(map(self._matches, [face] if has_wildcard else reached)):
                yield moment

    def _face(self, moment):
        return datetime.fromtimestamp(moment, ZoneInfo(self.zone)).replace(tzinfo=None)

    def _matches(self, face):
        minute, hour, *_ = self.cron.split()
        return _allows(minute, face.minute) and _allows(hour, face.hour)


def _allows(field, value):
    if field.startswith("*"):
        return value % int(field[2:] or 1) == 0
    return str(value) in field.split(",")
