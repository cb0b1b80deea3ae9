"""Imported runs. They never touch a live run, a deadline, tonight's cap or tonight's spend."""

from msgspec.structs import replace

from ops_bus.events.history import EndImported, HistoryEvent, RunImported, TurnImported, UsageImported
from ops_bus.events.turns import Usage
from ops_console.kernel import Row, Sender, World, on
from ops_console.kernel.memory import Archive
from ops_console.rules.loops.verdicts import forget_repeats, judge_imported_turn
from ops_console.rules.runs.rows import Run, Session
from ops_console.rules.spend import charge_run, weigh

NO_ENDING = "the recording does not say how the run ended"


class ImportedTurn(Row):
    """What has been counted of a turn. Its id is global, since a forked session copies earlier turns."""

    table = "imported_turn"

    run: str
    calls: int = 0


def is_watched_live(rows: World | Archive, run_id: str) -> bool:
    run = rows.get(Run, run_id)
    is_wrapped = rows.get(Session, run_id) is not None  # Its run has the wrapper's id.
    return is_wrapped or (run is not None and not run.imported)


def adds_anything(rows: World | Archive, event: HistoryEvent) -> bool:
    """The importer asks the record this too, so that a second import does not lengthen the log."""
    if is_watched_live(rows, event.run):
        return False
    if isinstance(event, TurnImported):
        known = rows.get(ImportedTurn, event.id)
        if known is None or event.turn.call_count > known.calls:
            return True
    if isinstance(event, TurnImported | UsageImported):
        usage = _usage_of(event)
        return usage is not None and weigh(rows, event.run, usage) is not None
    run = rows.get(Run, event.run)
    return run is None or _merged(run, event) != run


@on(HistoryEvent)
def import_history(world: World, event: HistoryEvent, sender: Sender) -> None:
    if isinstance(event, EndImported) and not is_watched_live(world, event.run):
        forget_repeats(world, event.run)
    if not adds_anything(world, event):
        return
    if isinstance(event, RunImported) and world.get(Run, event.run) is None:
        world.put(
            Run(
                id=event.run,
                at=event.at or world.now,
                state="unknown",
                reason=NO_ENDING,
                agent=event.agent,
                legs=1,
                imported=True,
            )
        )
    run = world.require(Run, event.run)
    merged = _merged(run, event)
    if merged.state != run.state:
        world.move_unnoted(run, merged.state)
    world.put(merged)
    if isinstance(event, TurnImported):
        _count_turn(world, event)
    if isinstance(event, TurnImported | UsageImported) and (usage := _usage_of(event)):
        charge_run(world, event.run, usage)


def _merged(run: Run, event: HistoryEvent) -> Run:
    """The files of one run may come in any order. The latest ending holds, and a file with none keeps it."""
    if isinstance(event, RunImported):
        run = replace(run, scope=run.scope or event.scope, via=run.via or event.via)
    elif isinstance(event, EndImported):
        run = replace(run, compactions=max(run.compactions, event.compactions))
        is_latest = run.state == "unknown" or (event.at or 0) >= (run.ended_at or 0)
        if event.outcome and is_latest:
            run = replace(run, state=event.outcome, reason=event.reason or event.outcome.replace("_", " "))
        elif run.state == "unknown" and event.reason and run.reason == NO_ENDING:
            run = replace(run, reason=event.reason)
    if event.at:
        run = replace(run, at=min(run.at, event.at), ended_at=max(run.ended_at or 0, event.at))
    return run


def _count_turn(world: World, event: TurnImported) -> None:
    turn, known = event.turn, world.get(ImportedTurn, event.id)
    if known is None:
        world.add(ImportedTurn(id=event.id, at=world.now, run=event.run, calls=turn.call_count))
        run = world.require(Run, event.run)
        run = world.update(
            run,
            turns=run.turns + 1,
            calls_asked=run.calls_asked + turn.call_count,
            empty_replies=run.empty_replies + (turn.kind == "empty"),
        )
        judge_imported_turn(world, run, turn, event.at)
    elif turn.call_count > known.calls:  # It was still being written when it was first imported.
        run = world.require(Run, known.run)
        world.update(run, calls_asked=run.calls_asked + turn.call_count - known.calls)
        world.update(known, calls=turn.call_count)


def _usage_of(event: TurnImported | UsageImported) -> Usage | None:
    """With an id in any case, or each import would count it again."""
    if isinstance(event, UsageImported):
        return replace(event.usage, message=event.usage.message or f"{event.run}@{event.at}")
    usage = event.turn.usage
    return usage and replace(usage, message=usage.message or event.id)
