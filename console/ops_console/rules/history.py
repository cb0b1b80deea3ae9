"""The past, brought in from recordings and from backups.

It alerts nobody, sets no deadline, and never touches a live run or tonight's spend.
"""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from ops_bus.events.history import (
    EndImported,
    HistoryEvent,
    RunImported,
    TurnImported,
    TurnMarks,
    UsageImported,
)
from ops_bus.events.turns import Usage
from ops_bus.events.watch import RowRestored
from ops_console.kernel import Refused, Row, Sender, World, on
from ops_console.kernel.bookkeeping import Note
from ops_console.kernel.memory import Archive
from ops_console.rules.challenges.rows import Challenge, Claim, Review, Revision
from ops_console.rules.findings.cap import allot_slots
from ops_console.rules.findings.groups import join_kin
from ops_console.rules.findings.merges import Gist
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.incidents import Incident, LatestEpisode
from ops_console.rules.labels import Fire
from ops_console.rules.loops.verdicts import LoopScores, forget_repeats, judge_imported_turn
from ops_console.rules.notify.rows import UNDELIVERED, Delivery, Parcel
from ops_console.rules.runs.endings import with_cause
from ops_console.rules.runs.legs import add_turn
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import OPEN, Leg, Run, Session
from ops_console.rules.schedules.agents import MissedRun
from ops_console.rules.schedules.sensors import SensorRun
from ops_console.rules.spend import Spend
from ops_console.rules.spend_counting import charge_run, increase_of
from ops_console.rules.tasks.editing import Proposal
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.rows import LEASED, RESTORED, UNCLOSED, Attempt, Task, TaskKey
from ops_console.rules.watch.nights import Night
from ops_console.rules.watch.state import Consequence, Gap

NO_ENDING = "the recording does not say how the run ended"

# What the rules never remove, and a user would miss. Labels are apart: they have a rule of their own.
RECORDS: tuple[type[Row], ...] = (
    *(Attempt, Challenge, Claim, Finding, Fire, Incident),
    *(Leg, Nudge, Review, Run, Sighting, Task),
)
# What those need to be read and reported, or to be recognised when they come again.
COMPANIONS: tuple[type[Row], ...] = (
    *(LatestEpisode, Consequence, Delivery, Gap, Gist, LoopScores, Night, Note),
    *(MissedRun, Parcel, Proposal, SensorRun, Revision, Session, Spend, TaskKey, TaskList),
)
_RESTORED = {kind.table: kind for kind in RECORDS + COMPANIONS}

# Work in progress cannot go on in another record: for each kind, the states of such work and where it rests.
_RESTS_AS: dict[type[Row], tuple[Collection[str], str]] = {
    Run: (OPEN, "unknown"),
    Leg: (OPEN, "unknown"),
    Nudge: (("waiting",), "unknown"),
    # Any other would take in the next occurrence of its cause, and nobody would hear of that.
    Incident: (("open", "silenced", "acknowledged", "cleared"), "closed"),
    Finding: (("admitted", "grouped"), "waiting"),
    Challenge: (("open", "answered"), "unanswered"),
    Review: (("pending",), "not_reviewed"),
    Task: (UNCLOSED, "blocked"),
    Attempt: (LEASED, "revoked"),
    Night: (("ended",), "acknowledged"),
    Parcel: (("new",), "kept"),
    Delivery: (UNDELIVERED, "cancelled"),
    SensorRun: (("running",), "lost"),
}


class ImportedTurn(Row):
    """What has been counted of a turn. Its id is global, since a forked session copies earlier turns."""

    table = "imported_turn"

    run: str
    calls: int = 0
    marks: TurnMarks | None = None


def _is_watched_live(rows: World | Archive, run_id: str) -> bool:
    run = rows.get(Run, run_id)
    is_wrapped = rows.get(Session, run_id) is not None  # Its run has the wrapper's id.
    return is_wrapped or (run is not None and not run.imported)


def adds_anything(rows: World | Archive, event: HistoryEvent) -> bool:
    """The importer asks the record this too, so that a second import does not lengthen the log."""
    if _is_watched_live(rows, event.run):
        return False
    if isinstance(event, TurnImported):
        known = rows.get(ImportedTurn, event.id)
        if known is None or event.turn.call_count > known.calls:
            return True
    if isinstance(event, TurnImported | UsageImported):
        usage = _usage_of(event)
        return usage is not None and increase_of(rows, event.run, usage) is not None
    run = rows.get(Run, event.run)
    return run is None or merged(run, event) != run


@on(HistoryEvent)
def import_history(world: World, event: HistoryEvent, sender: Sender) -> None:
    if isinstance(event, EndImported) and not _is_watched_live(world, event.run):
        forget_repeats(world, event.run)
    if isinstance(event, TurnImported) and _is_of_another_run(world, event):
        raise Refused(f"another run has been imported as {event.run!r}: import this one again to keep both")
    if not adds_anything(world, event):
        return
    if isinstance(event, RunImported) and world.get(Run, event.run) is None:
        world.put(first_told(event, world.now))
    run = world.require(Run, event.run)
    told = merged(run, event)
    if told.state != run.state:
        world.move_unnoted(run, told.state)
    world.put(told)
    if isinstance(event, TurnImported):
        _count_turn(world, event)
    if isinstance(event, TurnImported | UsageImported) and (usage := _usage_of(event)):
        charge_run(world, event.run, usage)


def _is_of_another_run(world: World, event: TurnImported) -> bool:
    """The importer tells such runs apart, unless the first was still queued when it read the second."""
    if event.marks is None or _is_watched_live(world, event.run):
        return False
    if known := world.get(ImportedTurn, event.id):
        return bool(known.marks and event.marks.difference_from(known.marks))
    if previous := world.get(ImportedTurn, event.marks.previous):
        return previous.marks is not None and previous.marks.digest != event.marks.history
    return bool(event.marks.previous)


def first_told(event: RunImported, now: float) -> Run:
    at = event.at or now
    return Run(
        id=event.run, at=at, state="unknown", reason=NO_ENDING, agent=event.agent, legs=1, imported=True
    )


def merged(run: Run, event: HistoryEvent) -> Run:
    """The files of one run may come in any order. The latest ending holds, and a file with none keeps it."""
    if isinstance(event, RunImported):
        run = replace(run, scope=run.scope or event.scope, via=run.via or event.via)
        run = replace(run, prompt=run.prompt or event.prompt, transcript=run.transcript or event.transcript)
    elif isinstance(event, EndImported):
        run = replace(run, compactions=max(run.compactions, event.compactions))
        is_latest = run.state == "unknown" or (event.at or 0) >= (run.ended_at or 0)
        if event.outcome and is_latest:
            run = replace(run, state=event.outcome, reason=event.reason or event.outcome.replace("_", " "))
            run = with_cause(run, event.cause)
        elif run.state == "unknown" and event.reason and run.reason == NO_ENDING:
            run = replace(run, reason=event.reason)
    if event.at:
        run = replace(run, at=min(run.at, event.at), ended_at=max(run.ended_at or 0, event.at))
    return run


def _count_turn(world: World, event: TurnImported) -> None:
    turn, known = event.turn, world.get(ImportedTurn, event.id)
    if known is None:
        world.create(ImportedTurn, id=event.id, run=event.run, calls=turn.call_count, marks=event.marks)
        judge_imported_turn(world, add_turn(world, world.require(Run, event.run), turn), turn, event.at)
    elif turn.call_count > known.calls:  # It was still being written when it was first imported.
        run = world.require(Run, known.run)
        world.update(run, calls_asked=run.calls_asked + turn.call_count - known.calls)
        world.update(known, calls=turn.call_count, marks=event.marks)


def _usage_of(event: TurnImported | UsageImported) -> Usage | None:
    """With an id in any case, or each import would count it again."""
    if isinstance(event, UsageImported):
        return replace(event.usage, message=event.usage.message or f"{event.run}@{event.at}")
    usage = event.turn.usage
    return usage and replace(usage, message=usage.message or event.id)


def row_of(event: RowRestored) -> Row:
    if event.kind not in _RESTORED:
        raise Refused(f"rows of kind {event.kind!r} are not restored")
    try:
        return msgspec.json.decode(event.data, type=_RESTORED[event.kind])
    except msgspec.DecodeError as error:
        raise Refused(f"not a {event.kind}: {error}") from error


def may_return(row: Row) -> bool:
    """A home has a current night of its own."""
    return not (isinstance(row, Night) and row.is_open)


@on(RowRestored)
def restore_row(world: World, event: RowRestored, sender: Sender) -> None:
    row = _at_rest(stored := row_of(event))
    if may_return(row) and world.get(type(row), row.id) is None:
        world.memory.set_quietly(None, row)
        if isinstance(stored, Finding):
            if stored.group:
                join_kin(world, stored)
            allot_slots(world)


def _at_rest(row: Row) -> Row:
    in_progress, state = _RESTS_AS.get(type(row), ((), ""))
    if row.state in in_progress and row.state != state:
        why = row.reason if isinstance(row, Incident) else f"{RESTORED}, where it was {row.state}"
        row = replace(row, state=state, reason=why)
    if isinstance(row, Finding):  # These name a group and positions of the other record.
        row = replace(row, group="", namesakes=(), witness=None, fix=None)
    return replace(row, due=None, due_at=None)
