"""Prunes the old part of the log, in short transactions beside the service. Rows are never pruned."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ops_bus.config.service import RecordTable
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.history import TurnImported
from ops_bus.events.runs import ToolUsed, TurnTaken
from ops_bus.events.turns import ToolCall
from ops_bus.formatting import DAY
from ops_console.kernel.fold import LogEntry
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.store.pulses import PERIODIC, condense, pruned_through
from ops_console.store.record import Record

SPAN = 200_000  # Positions in one transaction.


class _Job(NamedTuple):
    """What is done to some types of event once they are `keep` seconds old."""

    name: str
    types: tuple[str, ...]
    keep: float
    prune: Callable[[sqlite3.Connection, Iterator[LogEntry]], None]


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
        _Job("heartbeats", PERIODIC, settings.keep_heartbeats, condense),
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
