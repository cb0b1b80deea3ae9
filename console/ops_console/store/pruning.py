"""Prunes the old part of the log, in short transactions beside the service. Rows are never pruned."""

import heapq
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ops_bus.config.service import RecordTable
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.history import TurnImported
from ops_bus.events.runs import Heartbeat, ToolUsed, TurnTaken
from ops_bus.events.turns import ToolCall
from ops_bus.formatting import DAY
from ops_console.kernel.fold import LogEntry
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.store.record import Record

SPAN = 200_000  # Positions in one transaction.
PERIODIC = ("heartbeat", "sidecar_alive", "tick")
_JITTER = 0.25  # How far an interval may be from its stretch's first, as a share of that.


class _Job(NamedTuple):
    """What is done to some types of event once they are `keep` seconds old."""

    name: str
    types: tuple[str, ...]
    keep: float
    prune: Callable[[sqlite3.Connection, Iterator[LogEntry]], None]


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


def is_due(path: Path, settings: RecordTable) -> bool:
    """True once a day's worth has aged out, since each pruning costs a backup."""
    with Record.at(path) as record:
        return any(_span(record, job, job.keep + min(job.keep, DAY)) for job in _jobs(settings))


def prune(path: Path, settings: RecordTable) -> Iterator[None]:
    """Yields after each transaction, so the caller can stop between any two."""
    with closing(sqlite3.connect(path, timeout=60, check_same_thread=False)) as connection:
        record = Record(connection)
        for job in _jobs(settings):
            while span := _span(record, job, job.keep):
                marks = ", ".join("?" * len(job.types))
                sql = f"SELECT * FROM events WHERE position BETWEEN ? AND ? AND type IN ({marks})"
                with connection:
                    job.prune(connection, map(LogEntry._make, connection.execute(sql, (*span, *job.types))))
                    connection.execute("INSERT OR REPLACE INTO pruned VALUES (?, ?)", (job.name, span[1]))
                    _repack(connection, span)
                yield


def _jobs(settings: RecordTable) -> list[_Job]:
    return [
        _Job("heartbeats", PERIODIC, settings.keep_heartbeats, _condense),
        _Job("text", ("turn", "tool", "turn_imported"), settings.keep_text, _drop_text),
    ]


def _span(record: Record, job: _Job, age: float) -> tuple[int, int] | None:
    """The next positions that are older than `age`, by the stream's clock."""
    done = pruned_through(record, job.name)
    following = "SELECT position, at FROM events WHERE position > ? LIMIT ?"
    sql = f"SELECT max(position) FROM ({following}) WHERE at < ?"
    last = record.scalar(sql, done, SPAN, record.clock().now - age)
    return None if last is None else (done + 1, last)


def _repack(connection: sqlite3.Connection, span: tuple[int, int]) -> None:
    """New events go only at the log's end, so room within old pages is of no use. This frees whole pages."""
    within = "FROM events WHERE position BETWEEN ? AND ?"
    connection.execute(f"CREATE TEMP TABLE kept AS SELECT * {within}", span)
    connection.execute(f"DELETE {within}", span)
    connection.execute("INSERT INTO events SELECT * FROM kept")
    connection.execute("DROP TABLE kept")


def _drop_text(connection: sqlite3.Connection, entries: Iterator[LogEntry]) -> None:
    record = Record(connection)
    labelled = {incident.run for label in record.rows(Label) if (incident := record.get(Incident, label.id))}
    bodies = [
        (codec.encode(_without_text(entry.event)), entry.position)
        for entry in entries
        if entry.run not in labelled
    ]
    connection.executemany("UPDATE events SET body = ? WHERE position = ?", bodies)


def _without_text(event: Event) -> Event:
    """The scores and fingerprints stay, and they are all that the rules read."""
    if isinstance(event, ToolUsed):
        return replace(event, call=_bare(event.call))
    assert isinstance(event, TurnTaken | TurnImported)
    return replace(event, turn=replace(event.turn, text="", tools=tuple(map(_bare, event.turn.tools))))


def _bare(call: ToolCall) -> ToolCall:
    return replace(call, args="", result=None if call.result is None else "")


def _condense(connection: sqlite3.Connection, entries: Iterable[LogEntry]) -> None:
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
