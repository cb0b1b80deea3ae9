"""The record's text as a search reads it: a passage for each turn or call, and one for each run's rows."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.history import TurnImported
from ops_bus.events.runs import ToolUsed, TurnTaken
from ops_bus.events.turns import ToolCall
from ops_bus.events.watch import RowRestored
from ops_console.kernel.fold import LogEntry
from ops_console.queries.runs import legs_of
from ops_console.rules.runs.rows import Leg, Run
from ops_console.store.pulses import pruned_through
from ops_console.store.record import Record
from ops_console.store.trigrams import Place

Passage = tuple[Place, str]

_ROWS = 2**62  # The source of a run's own passage. Any other is an event's position, so this wins a tie.
_RESTORED = codec.tag_of(RowRestored)
_WITH_TEXT = tuple(map(codec.tag_of, (TurnTaken, TurnImported, ToolUsed)))
_OF_RUNS = f"position BETWEEN ? AND ? AND (run IS NOT NULL OR type = '{_RESTORED}')"
_JSON_ESCAPE = re.compile(r'\\(["\\nt])')


def positions_about_runs(record: Record, first: int, last: int) -> list[int]:
    """The events that may bring text. Pruning removes none of them."""
    sql = f"SELECT position FROM events WHERE {_OF_RUNS} ORDER BY position"
    unpacked = record.connection.execute(sql, (first, last))
    return [each[0] for each in chain(_packed_about_runs(record, first, last), unpacked)]


def edition_of(record: Record, first: int, last: int) -> tuple[object, ...]:
    """Differs for another record's stretch of the log, and once more of this one's text is pruned."""
    times = record.connection.execute("SELECT at, watch FROM events WHERE position = ?", (last,)).fetchone()
    return times or record.packed_until(last), min(max(pruned_through(record, "text"), first - 1), last)


def passages_between(record: Record, first: int, last: int) -> Iterator[Passage]:
    """Those of this stretch of the log, and of every run that may have changed in it."""
    runs = _moved_between(record, first, last)
    for position, at, tag, run_id, body in _about_runs(record, first, last):
        runs.add(run_id or _restored_run(body))
        if tag in _WITH_TEXT and (text := _said_in(event := codec.decode(body))):
            if isinstance(event, TurnImported):
                at = event.at or (run.at if (run := record.get(Run, run_id)) else at)
            yield Place(at, position, run_id), text
    for run in filter(None, (record.get(Run, each) for each in runs)):
        yield Place(run.ended_at or run.at, _ROWS, run.id), _told_of(record, run)


def passage_at(record: Record, place: Place) -> str:
    """As it is now. Empty if it is gone."""
    if place.source == _ROWS:
        return _told_of(record, run) if (run := record.get(Run, place.run)) else ""
    sql = "SELECT body FROM events WHERE position = ? AND run = ?"
    found = record.connection.execute(sql, (place.source, place.run)).fetchone()
    found = found or next(
        record.packed_entries(run=place.run, after=place.source - 1, through=place.source), None
    )
    return _said_in(codec.decode(found[-1])) if found else ""


def run_ids_of(record: Record, agent: str) -> set[str]:
    sql = "SELECT id FROM rows INDEXED BY rows_by_parent WHERE kind = ? AND parent != '' AND parent = ?"
    return {run for (run,) in record.connection.execute(sql, (Run.table, agent))}


def known_runs(record: Record, ids: Iterable[str]) -> list[str]:
    sql = "SELECT value FROM json_each(?) WHERE EXISTS (SELECT 1 FROM rows WHERE kind = ? AND id = value)"
    return [run for (run,) in record.connection.execute(sql, (json.dumps(list(ids)), Run.table))]


def _about_runs(record: Record, first: int, last: int) -> Iterator[tuple[int, float, str, str, bytes]]:
    sql = f"SELECT position, at, type, run, body FROM events WHERE {_OF_RUNS}"
    unpacked, packed = record.connection.execute(sql, (first, last)), _packed_about_runs(record, first, last)
    return chain(
        ((each.position, each.at, each.type, each.run or "", each.body) for each in packed), unpacked
    )


def _packed_about_runs(record: Record, first: int, last: int) -> Iterator[LogEntry]:
    packed = record.packed_entries(after=first - 1, through=last)
    return (entry for entry in packed if entry.run or entry.type == _RESTORED)


def _moved_between(record: Record, first: int, last: int) -> set[str]:
    """A run that is lost at a deadline has no event of its own, but a note, whose id is a position."""
    sql = "SELECT parent FROM rows WHERE kind = 'note' AND id BETWEEN ? AND ? AND +state = ?"
    found = record.connection.execute(sql, (f"{first:012}", f"{last + 1:012}", Run.table))
    return {run for (run,) in found}


def _restored_run(body: bytes) -> str:
    """The run whose row or leg the event brings back, if any."""
    try:
        event = codec.decode(body)
        assert isinstance(event, RowRestored)
        if event.kind == Leg.table:
            return msgspec.json.decode(event.data, type=Leg).run
        return msgspec.json.decode(event.data, type=Run).id if event.kind == Run.table else ""
    except msgspec.DecodeError:  # The rules have refused it.
        return ""


def _told_of(record: Record, run: Run) -> str:
    """The most telling lines come first, since the first that matches is shown."""
    legs = [text for leg in reversed(legs_of(record, run)) for text in (leg.output, leg.reason)]
    changes = [*run.changes.commits, *run.changes.files] if run.changes else []
    texts = [run.cause, run.reason, *legs, run.command, run.prompt, *changes]
    return "\n".join(filter(None, dict.fromkeys(texts)))


def _said_in(event: Event) -> str:
    if isinstance(event, TurnTaken | TurnImported):
        return "\n".join(
            filter(None, [event.turn.cause, event.turn.text, *map(_call_text, event.turn.tools)])
        )
    return _call_text(event.call) if isinstance(event, ToolUsed) else ""


def _call_text(call: ToolCall) -> str:
    return f"{call.name} {_unescaped(call.args)}\n{_unescaped(call.result or '')}"


def _unescaped(text: str) -> str:
    """A command is searched for as it was run, and not as JSON has it."""
    if "\\" not in text or not text.startswith(("{", "[{", '["')):
        return text
    return _JSON_ESCAPE.sub(lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text)
