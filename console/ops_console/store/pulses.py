"""A pulse is one row that stands for old heartbeats or ticks which came at a steady interval."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator
from math import ceil, inf

from ops_bus.events.runs import Heartbeat
from ops_console.kernel.fold import LogEntry
from ops_console.store.record import Record
from ops_console.store.transaction import Statements

IDLE = ("sidecar_alive", "tick")  # They say only that the watch is on.
PERIODIC = ("heartbeat", *IDLE)
_JITTER = 0.25  # How far an interval may be from its stretch's first, as a share of that.

NextDeadlines = Callable[[], tuple[float, float]]  # In watch time, and in calendar time.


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


def condensed(entries: Iterable[LogEntry]) -> Statements:
    """What replaces the steady stretches among these entries."""
    pulses, positions = [], []
    for stretch in _stretches(entries):
        first, last = stretch.first, stretch.last
        if stretch.between:
            times = (first.at, last.at, first.watch, last.watch)
            pulses.append((*times, len(stretch.between), first.subject, first.type, first.body))
            positions += stretch.between
    return [
        ("INSERT INTO pulses VALUES (?, ?, ?, ?, ?, ?, ?, ?)", pulses),
        ("DELETE FROM events WHERE position = ?", list(zip(positions))),
    ]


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


def count_condensed(record: Record) -> tuple[int, float]:
    """How many events the pulses stand for, and when the last pulse ends."""
    count, until = record.connection.execute("SELECT sum(count), max(last_at) FROM pulses").fetchone()
    return count or 0, until or 0


def pruned_through(record: Record, what: str) -> int:
    """The last position that the pruning of heartbeats, or of text, has reached."""
    return int(record.scalar("SELECT coalesce(max(through), 0) FROM pruned WHERE what = ?", what))


class _Pulse:
    """Gives its events back one after another, evenly spaced."""

    def __init__(self, times: tuple[float, float, float, float], count: int, entry: LogEntry) -> None:
        self._at, last_at, self._watch, last_watch = times
        self._at_step, self._watch_step = (
            (last_at - self._at) / (count + 1),
            (last_watch - self._watch) / (count + 1),
        )
        self._count, self._taken, self._rest = count, 0, entry[3:]
        self.next_watch = self._watch + self._watch_step if count else inf

    def take(self, count: int = 1) -> LogEntry:
        """The last of the next `count` events. It has no position."""
        self._taken = taken = self._taken + count
        self.next_watch = self._watch + (taken + 1) * self._watch_step if taken < self._count else inf
        times = (0, self._at + taken * self._at_step, self._watch + taken * self._watch_step)
        return tuple.__new__(LogEntry, times + self._rest)  # A quarter of the cost of `_replace`.

    def count_before(self, watch: float, at: float) -> int:
        """How many of the events that are left come before both times."""
        if not (self._watch_step and self._at_step):
            return 0
        steps = min(
            (watch - self._watch) / self._watch_step, (at - self._at) / self._at_step, self._count + 1
        )
        return max(ceil(max(steps, 0)) - 1 - self._taken, 0)


class _Pulses:
    """Merges the pulses by watch time, which unlike the calendar is never set back.

    It holds only those that have begun, so memory follows the legs alive at one time.
    """

    def __init__(self, record: Record, next_deadlines: NextDeadlines, types: Collection[str]) -> None:
        where = f"WHERE type IN ({', '.join('?' * len(types))})" if types else ""
        sql = f"SELECT rowid, * FROM pulses {where} ORDER BY first_watch"
        self._rows = record.connection.execute(sql, tuple(types))
        self._next = self._rows.fetchone()
        self._next_deadlines = next_deadlines
        self._idle: list[_Pulse] = []
        self._beats: list[tuple[float, int, _Pulse]] = []

    def until(self, watch: float) -> Iterator[tuple[LogEntry, int]]:
        self._begin(watch)
        while self._idle:
            next_beat = self._beats[0][0] if self._beats else inf
            for pulse in self._idle:
                due, due_at = self._next_deadlines()
                if count := pulse.count_before(min(watch, next_beat, due), due_at):
                    yield pulse.take(count), count
            self._idle = sorted((each for each in self._idle if each.next_watch < inf), key=_next_watch)
            if self._idle and self._idle[0].next_watch <= min(watch, next_beat):
                yield self._idle[0].take(), 0
            elif next_beat <= watch:
                yield self._take_beat(), 0
            else:
                return
        while self._beats and self._beats[0][0] <= watch:
            yield self._take_beat(), 0

    def _begin(self, watch: float) -> None:
        while self._next and self._next[3] <= watch:
            number, *times, count, subject, tag, body = self._next
            pulse = _Pulse(tuple(times), count, LogEntry(0, 0, 0, subject, "", 0, tag, None, body))
            if tag in IDLE:
                self._idle.append(pulse)
            else:
                heapq.heappush(self._beats, (pulse.next_watch, number, pulse))
            self._next = self._rows.fetchone()

    def _take_beat(self) -> LogEntry:
        _, number, pulse = heapq.heappop(self._beats)
        entry = pulse.take()
        if pulse.next_watch < inf:
            heapq.heappush(self._beats, (pulse.next_watch, number, pulse))
        return entry


def _next_watch(pulse: _Pulse) -> float:
    return pulse.next_watch


def whole_log(record: Record) -> Iterator[LogEntry]:
    """The log with its condensed events put back."""
    return (entry for entry, _ in thinned_log(record, lambda: (-inf, -inf)))


def thinned_log(
    record: Record, next_deadlines: NextDeadlines, types: Collection[str] = ()
) -> Iterator[tuple[LogEntry, int]]:
    """`whole_log`, but for the condensed `IDLE` events during which nothing happens and nothing falls due.

    Each entry comes with a count. If that is above 0, it is the last of so many that were skipped.
    With `types` it has only those, and the events that were condensed have the position 0.
    """
    through, position = pruned_through(record, "heartbeats"), 0
    pulses = _Pulses(record, next_deadlines, types)
    for entry in record.entries(types=types):
        if entry.position > through:
            break
        if types:
            yield from pulses.until(entry.watch)
            yield entry, 0
            continue
        for each, skipped in pulses.until(entry.watch):
            position += skipped or 1
            yield each._replace(position=position), skipped
        position += 1
        yield entry._replace(position=position), 0
    yield from ((entry, 0) for entry in record.entries(types=types, after=through))
