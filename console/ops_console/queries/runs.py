"""Runs, with their legs, messages and turns."""

import json
from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec.structs import asdict

from ops_bus.events.base import Event
from ops_bus.events.history import TurnImported, UsageImported
from ops_bus.events.runs import Changes, TurnTaken, UsageReported
from ops_console.kernel import Row
from ops_console.queries.tries import Retries, effort_of, endings_of
from ops_console.queries.views import View, fields, history_view, iso_time
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import Leg, Run
from ops_console.store.record import Record


class RunEvent(NamedTuple):
    """An event in a run's part of the log. `key` is unique within the run."""

    key: str
    at: float
    event: Event


class RunFacts(NamedTuple):
    """What a run was asked, said and changed. A text is empty where it is not known."""

    command: str
    prompt: str
    last_words: str  # Its model's last text, or else its last line of output.
    models: list[str]  # In the order of their first use.
    changes: Changes | None


def facts_of(record: Record, run: Run) -> RunFacts:
    """It reads all of the run's turns. The texts are masked, but may have several lines, and controls."""
    words, usages = "", []
    for _, _, event in events_of(record, run, ("turn", "turn_imported", "usage", "usage_imported")):
        if isinstance(event, TurnTaken | TurnImported):
            words = event.turn.text.strip() or words
            usages += [event.turn.usage] if event.turn.usage else []
        elif isinstance(event, UsageReported | UsageImported):
            usages.append(event.usage)
    models = (name for usage in usages for name in (usage.model, *(each.model for each in usage.shares)))
    legs = [leg for leg in legs_of(record, run) if leg.number > run.earlier_legs]  # Of its id's latest use.
    outputs = (leg.output.strip().rpartition("\n")[2] for leg in reversed(legs))
    words = words or next(filter(None, outputs), "")
    return RunFacts(run.command, run.prompt, words, list(dict.fromkeys(filter(None, models))), run.changes)


def events_of(record: Record, run: Run, types: Collection[str] = ()) -> list[RunEvent]:
    """Oldest first. An imported turn may be in the log twice, and the later one has more of its calls."""
    events = {}
    for entry in record.entries(run=run.id, types=types):
        if isinstance(event := entry.event, TurnImported):
            found = RunEvent(event.id, event.at or run.at, event)
        else:
            found = RunEvent(str(entry.position), entry.at, event)
        events[found.key] = found
    return list(events.values())


def legs_of(record: Record, run: Run) -> list[Leg]:
    """In order of their numbers."""
    return sorted(record.rows(Leg, parent=run.id), key=lambda leg: leg.number)


def runs_behind(record: Record, rows: Iterable[Row | None]) -> dict[str, Run]:
    """By id, the runs of the incidents among these rows, if they have ended and are not done."""
    ids = {row.run for row in rows if isinstance(row, Incident) and row.run}
    sql = "SELECT data FROM json_each(?) CROSS JOIN rows ON kind = 'run' AND rows.id = value"
    found = record.select(Run, sql, json.dumps(list(ids))) if ids else ()
    return {run.id: run for run in found if not run.is_open and run.state != "done"}


def run_view(run: Run) -> View:
    return {
        **fields(run, "id agent scope state reason legs turns nudges tool_calls"),
        "tokens": asdict(run.tokens),
        **fields(run, "cost_usd compactions via imported"),
        "started_at": iso_time(run.at),
        "ended_at": iso_time(run.ended_at),
        "cause": run.cause or None,
        "verified_by": run.verified_by or None,
        "retry_of": run.retry_of or None,
        "setbacks": [asdict(each) for each in run.setbacks],
        "gave_up": run.gave_up or None,
        "changes": run.changes and _changes_view(run.changes),
    }


def time_taken(record: Record, run: Run, now: float) -> float | None:
    """By its legs' own clocks, since events that waited for the bus reach it together."""
    if run.is_open:
        return now - run.at
    sql = """SELECT sum(json_extract(data, '$.elapsed')) FROM rows INDEXED BY rows_by_parent
        WHERE kind = 'leg' AND parent != '' AND parent = ?"""
    return record.scalar(sql, run.id) or (run.ended_at and run.ended_at - run.at)


def run_details(record: Record, run: Run) -> View:
    legs, facts = legs_of(record, run), facts_of(record, run)
    retry = Retries(record, run.at).latest_of(run.id)
    return {
        **run_view(run),
        "tries": effort_of(run, endings_of(record, run)).tries,
        "retried_as": retry.id if retry else None,
        **{name: getattr(facts, name) or None for name in ("command", "prompt", "last_words")},
        "models": facts.models,
        "output": legs[-1].output if legs else "",
        "leg_list": [_leg_view(leg) for leg in legs],
        "history": history_view(record, run),
        "nudge_list": [
            fields(each, "at by cause state answer") for each in record.rows(Nudge, parent=run.id)
        ],
        "messages": [message_view(each) for each in record.rows(InboxMessage, parent=run.id)],
        "incidents": [fields(each, "id kind state reason") for each in record.rows(Incident, parent=run.id)],
        "turn_list": _turn_views(record, run),
    }


def message_view(sent: InboxMessage) -> View:
    return fields(sent, "at state reason") | fields(sent.message, "id kind text")


def _changes_view(changes: Changes) -> View:
    """The counts of what is past the limits stand only where there is such."""
    more = {name: count for name, count in fields(changes, "more_commits more_files").items() if count}
    return {"commits": list(changes.commits), "files": list(changes.files), **more}


def _leg_view(leg: Leg) -> View:
    return {
        **fields(leg, "number state turns"),
        "started_at": iso_time(leg.at),
        "elapsed": round(float(leg.elapsed), 1),
        **fields(leg, "budget host pid exit_status reason"),
    }


def _turn_views(record: Record, run: Run) -> list[View]:
    events = (each.event for each in events_of(record, run))
    turns = (event.turn for event in events if isinstance(event, TurnTaken | TurnImported))
    return [
        {
            "number": number,
            **fields(turn, "kind cause"),
            "tools": [call.name for call in turn.tools],
            "text": turn.text,
        }
        for number, turn in enumerate(turns, 1)
    ]
