"""Plans the pruning of the old part of the log, as short transactions. No row is ever lost."""

from collections.abc import Callable, Iterator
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
from ops_console.store import charges, packs
from ops_console.store.pulses import PERIODIC, condensed, pruned_through
from ops_console.store.record import Record
from ops_console.store.transaction import Statements

SPAN = 200_000  # Positions in one transaction.

_Span = tuple[int, int]  # The first position and the last.


class _Job(NamedTuple):
    """What is done to a span of the log once it is `keep` seconds old."""

    name: str
    keep: float
    prune: Callable[[Record, _Span], Statements]


def is_due(record: Record, settings: RecordTable, now: float) -> bool:
    """True once a day's worth has aged out, since each pruning costs a backup."""
    return any(_span(record, job, now - job.keep - min(job.keep, DAY)) for job in _jobs(settings))


def next_pruning(record: Record, settings: RecordTable, now: float) -> Statements:
    """The next transaction, for the record's one writer. Empty when all is pruned."""
    for job in _jobs(settings):
        if span := _span(record, job, now - job.keep):
            reached = ("INSERT OR REPLACE INTO pruned VALUES (?, ?)", [(job.name, span[1])])
            return [*job.prune(record, span), reached]
    return []


def _jobs(settings: RecordTable) -> list[_Job]:
    """In order. A pack never changes, so packing waits for the others."""
    return [
        _Job("heartbeats", settings.keep_heartbeats, _condensing),
        _Job("text", settings.keep_text, _dropping_text),
        _Job("packs", max(settings.keep_heartbeats, settings.keep_text), _packing),
    ]


def _span(record: Record, job: _Job, before: float) -> _Span | None:
    """The next positions that are older than this."""
    done = pruned_through(record, job.name)
    following = "SELECT position, at FROM events WHERE position > ? LIMIT ?"
    last = record.scalar(f"SELECT max(position) FROM ({following}) WHERE at < ?", done, SPAN, before)
    return None if last is None else (done + 1, last)


def _entries(record: Record, span: _Span, types: tuple[str, ...]) -> Iterator[LogEntry]:
    sql = f"SELECT * FROM events WHERE position BETWEEN ? AND ? AND type IN ({', '.join('?' * len(types))})"
    return map(LogEntry._make, record.connection.execute(sql, (*span, *types)))


def _condensing(record: Record, span: _Span) -> Statements:
    return [*condensed(_entries(record, span, PERIODIC)), *_closing_up(span)]


def _packing(record: Record, span: _Span) -> Statements:
    until = record.scalar("SELECT at FROM events WHERE position = ?", span[1])
    return [*packs.packing(record.connection, *span), *charges.packing(record.connection, until)]


def _closing_up(span: _Span) -> Statements:
    """New events go only at the log's end, so room within old pages is of no use. This frees whole pages."""
    within = "FROM events WHERE position BETWEEN ? AND ?"
    return [
        (f"CREATE TEMP TABLE kept AS SELECT * {within}", [span]),
        (f"DELETE {within}", [span]),
        ("INSERT INTO events SELECT * FROM kept", [()]),
        ("DROP TABLE kept", [()]),
    ]


def _dropping_text(record: Record, span: _Span) -> Statements:
    labelled = {incident.run for label in record.rows(Label) if (incident := record.get(Incident, label.id))}
    bodies = [
        (codec.encode(_without_text(entry.event)), entry.position)
        for entry in _entries(record, span, ("turn", "tool", "turn_imported"))
        if entry.run not in labelled
    ]
    return [("UPDATE events SET body = ? WHERE position = ?", bodies), *_closing_up(span)]


def _without_text(event: Event) -> Event:
    """The scores and fingerprints stay, and they are all that the rules read."""
    if isinstance(event, ToolUsed):
        return replace(event, call=_bare(event.call))
    assert isinstance(event, TurnTaken | TurnImported)
    return replace(event, turn=replace(event.turn, text="", tools=tuple(map(_bare, event.turn.tools))))


def _bare(call: ToolCall) -> ToolCall:
    return replace(call, args="", result=None if call.result is None else "")
