"""Condenses old heartbeats and ticks into pulses, and expands them again for a replay.

A steady stretch of them keeps its first and last event; those between become one `pulses` row. Every gap
lies between two events that are kept, so a replay meets the same silences as the live service did.
"""

import heapq
import sqlite3
from collections.abc import Iterable, Iterator

from ops_bus.events.runs import Heartbeat
from ops_console.kernel.fold import LogEntry
from ops_console.store.record import Record

PERIODIC = ("heartbeat", "sidecar_alive", "tick")

_JITTER = 0.25  # How far an interval may be from its stretch's first, as a share of that.


class _Stretch:
    """Events of one sender and type that came at a steady interval."""

    def __init__(self, first: LogEntry) -> None:
        self.first = self.last = first
        self.between: list[int] = []
        self._period: float | None = None

    def extend(self, entry: LogEntry) -> bool:
        """False if the entry is out of step, on either clock."""
        intervals = (entry.at - self.last.at, entry.watch - self.last.watch)
        period = intervals[0] if self._period is None else self._period
        if any(abs(interval - period) > _JITTER * period for interval in intervals):
            return False
        if self.last is not self.first:
            self.between.append(self.last.position)
        self.last, self._period = entry, period
        return True


def condense(connection: sqlite3.Connection, entries: Iterable[LogEntry]) -> None:
    """Replace the steady stretches among these entries. The caller commits."""
    for stretch in list(_stretches(entries)):  # All reading is over before the first write locks the file.
        first, last = stretch.first, stretch.last
        if stretch.between:
            times = (first.at, last.at, first.watch, last.watch)
            pulse = (*times, len(stretch.between), first.subject, first.type, first.body)
            connection.execute("INSERT INTO pulses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", pulse)
            connection.executemany("DELETE FROM events WHERE position = ?", zip(stretch.between))


def count_condensed(record: Record) -> tuple[int, float]:
    """How many events the pulses stand for, and when the last pulse ends."""
    count, until = record.connection.execute("SELECT sum(count), max(last_at) FROM pulses").fetchone()
    return count or 0, until or 0


def pruned_through(record: Record, what: str) -> int:
    """The last position that the pruning of heartbeats, or of text, has reached."""
    return int(record.scalar("SELECT coalesce(max(through), 0) FROM pruned WHERE what = ?", what))


def whole_log(record: Record) -> Iterator[LogEntry]:
    """The log with its condensed events put back, evenly spaced."""
    through = pruned_through(record, "heartbeats")
    pulses = _Pulses(record.connection)
    position, watch = 0, 0.0
    for entry in record.entries():
        if entry.position > through:
            break
        for each in (*pulses.before(entry.at), entry):
            position, watch = position + 1, min(max(each.watch, watch), entry.watch)
            yield each._replace(position=position, watch=watch)
    yield from record.entries(after=through)


class _Pulses:
    """Expands only the pulses that have begun, so memory follows the legs alive at one time."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._rows = connection.execute("SELECT rowid, * FROM pulses ORDER BY first_at")
        self._next = self._rows.fetchone()
        self._due: list[tuple[float, int, LogEntry, Iterator[LogEntry]]] = []

    def before(self, moment: float) -> Iterator[LogEntry]:
        while self._next and self._next[1] <= moment:
            self._queue(self._next[0], _expanded(*self._next[1:]))
            self._next = self._rows.fetchone()
        while self._due and self._due[0][0] <= moment:
            _, number, entry, rest = heapq.heappop(self._due)
            self._queue(number, rest)
            yield entry

    def _queue(self, number: int, entries: Iterator[LogEntry]) -> None:
        if entry := next(entries, None):
            heapq.heappush(self._due, (entry.at, number, entry, entries))


def _expanded(
    first_at: float,
    last_at: float,
    first_watch: float,
    last_watch: float,
    count: int,
    subject: str,
    tag: str,
    body: bytes,
) -> Iterator[LogEntry]:
    for number in range(1, count + 1):
        share = number / (count + 1)
        at, watch = first_at + share * (last_at - first_at), first_watch + share * (last_watch - first_watch)
        yield LogEntry(0, at, watch, subject, "", 0, tag, None, body)


def _stretches(entries: Iterable[LogEntry]) -> Iterator[_Stretch]:
    current: dict[tuple[object, ...], _Stretch] = {}
    for entry in entries:
        key = (entry.subject, entry.type, _leg_of(entry))
        stretch = current.get(key)
        if stretch is None or not stretch.extend(entry):
            current[key] = _Stretch(entry)
            if stretch:
                yield stretch
    yield from current.values()


def _leg_of(entry: LogEntry) -> object:
    event = entry.event if entry.type == "heartbeat" else None
    return (event.run, event.leg, event.sidecar) if isinstance(event, Heartbeat) else None
