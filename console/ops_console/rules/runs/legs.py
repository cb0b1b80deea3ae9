"""Records what a leg reports. Events may come twice, late or out of order, and any can be the first."""

from ops_bus.events.runs import (
    ChangesSeen,
    Compacted,
    Heartbeat,
    LegEvent,
    LegStarted,
    Nudged,
    Progressed,
    SessionSeen,
    StatusChanged,
    ToolUsed,
    TurnTaken,
    UsageReported,
)
from ops_bus.events.turns import Turn
from ops_console.kernel import Refused, Sender, World, on
from ops_console.rules.runs.liveness import check_for_stall, end_stall
from ops_console.rules.runs.rows import ALIVE, Leg, Run, Session

MAX_LEGS_PER_AGENT = 25_000  # So that one agent cannot use up the room of all.
MAX_LEGS = 100_000


def leg_of(world: World, event: LegEvent, sender: Sender) -> Leg:
    """The event's leg, and its run, created if need be."""
    run = world.get(Run, event.run)
    number = event.leg + run.earlier_legs if run else event.leg
    leg = world.get(Leg, Leg.id_of(event.run, number)) or _begin(world, event, number, sender)
    if leg.agent != sender.name:
        raise Refused(f"run {event.run} belongs to {leg.agent}, not to {sender.name}")
    return leg


def use_id_again(world: World, event: LegEvent, sender: Sender) -> Leg:
    """The event belongs to new work under a run id that has ended. That work goes on as the next legs."""
    run = world.require(Run, event.run)
    world.update(run, earlier_legs=run.legs + 1 - event.leg, began=world.position, setbacks=())
    return leg_of(world, event, sender)


def has_just_ended(world: World, leg: Leg) -> bool:
    """So lately that a start or an end may still be its own, sent twice or from a second process."""
    return abs(world.now - (leg.ended_at or 0)) <= world.policy.legs_of(leg.agent).lost_after


def _begin(world: World, event: LegEvent, number: int, sender: Sender) -> Leg:
    began = world.now - (event.elapsed if isinstance(event, Heartbeat) else 0)
    _check_room(world, sender.name)
    run = world.get(Run, event.run)
    if run is None:
        run = world.add(Run(id=event.run, at=began, began=world.position, state="running", agent=sender.name))
    elif run.imported:  # A session that was imported has come back to life.
        run = world.update(run, imported=False, agent=sender.name, legs=0, began=world.position)
    if isinstance(event, Heartbeat | LegStarted) and event.scope and not run.scope:
        world.update(run, scope=event.scope)
    leg = Leg(
        id=Leg.id_of(event.run, number),
        at=began,
        state="running",
        reason=f"leg {number} is at work",
        run=run.id,
        number=number,
        unannounced=True,
        agent=run.agent,
        seen_at=world.now,
        seen=world.watch,
        progressed=world.watch,
        due=world.watch + world.policy.legs_of(run.agent).lost_after,
    )
    return world.add(leg)


def _check_room(world: World, agent: str) -> None:
    if world.queue_length(Leg, agent) >= MAX_LEGS_PER_AGENT:
        raise Refused(f"{agent} has {MAX_LEGS_PER_AGENT:,} legs open, which is the limit for one agent")
    if world.count_resident(Leg) >= MAX_LEGS:
        raise Refused(f"{MAX_LEGS:,} legs are open, which is the limit")


@on(LegStarted)
def start(world: World, event: LegStarted, sender: Sender) -> None:
    leg, run = leg_of(world, event, sender), world.require(Run, event.run)
    if not (leg.unannounced or run.is_open or _is_own_start(world, event, leg, run)):
        leg = use_id_again(world, event, sender)
    is_tighter = leg.budget is None or (event.budget is not None and event.budget < leg.budget)
    world.update(
        leg,
        budget=event.budget if is_tighter else leg.budget,
        host=event.host or leg.host,
        pid=event.pid or leg.pid,
        unannounced=False,
        recovers=event.recovers or leg.recovers,
    )
    # A wrapper's command holds, and that of the latest use.
    command = (event.command or run.command) if event.via == "command" else (run.command or event.command)
    world.update(run, scope=run.scope or event.scope, via=run.via or event.via, command=command)


def _is_own_start(world: World, event: LegStarted, leg: Leg, run: Run) -> bool:
    """A process that adopts the leg starts it too, and its events may come last."""
    return has_just_ended(world, leg) and (event.via != run.via or bool(event.pid and event.pid == leg.pid))


@on(Heartbeat)
def beat(world: World, event: Heartbeat, sender: Sender) -> None:
    leg = leg_of(world, event, sender)
    if leg.state not in ALIVE:
        if not leg.may(leg.status):
            return
        why = leg.status_reason or f"leg {leg.number} is heard from again"
        world.move(leg, leg.status, why, ended_at=None)
    leg = world.update(
        leg,
        elapsed=event.elapsed if event.elapsed > leg.elapsed else leg.elapsed,
        budget=event.budget if leg.budget is None else leg.budget,
        sidecar=event.sidecar,
        seen_at=world.now,
        seen=world.watch,
        due=world.watch + world.policy.legs_of(leg.agent).lost_after,
    )
    check_for_stall(world, leg)


@on(TurnTaken)
def count_turn(world: World, event: TurnTaken, sender: Sender) -> None:
    leg = leg_of(world, event, sender)
    _progress(world, leg, turns=1)
    add_turn(world, world.require(Run, event.run), event.turn)
    world.count("turns", kind=event.turn.kind)


def add_turn(world: World, run: Run, turn: Turn) -> Run:
    calls = run.calls_asked + turn.call_count
    empty = run.empty_replies + (turn.kind == "empty")
    return world.update(run, turns=run.turns + 1, calls_asked=calls, empty_replies=empty)


@on(Progressed, ToolUsed, Compacted)
def note_progress(world: World, event: LegEvent, sender: Sender) -> None:
    _progress(world, leg_of(world, event, sender))


@on(ToolUsed)
def count_tool_call(world: World, event: ToolUsed, sender: Sender) -> None:
    run = world.require(Run, event.run)
    world.update(run, calls_returned=run.calls_returned + 1)


@on(Compacted)
def count_compaction(world: World, event: Compacted, sender: Sender) -> None:
    run = world.require(Run, event.run)
    world.update(run, compactions=run.compactions + 1)


@on(Nudged, UsageReported)
def ensure_leg(world: World, event: LegEvent, sender: Sender) -> None:
    leg_of(world, event, sender)


@on(ChangesSeen)
def add_changes(world: World, event: ChangesSeen, sender: Sender) -> None:
    run = world.require(Run, leg_of(world, event, sender).run)
    world.update(run, changes=run.changes + event.changes if run.changes else event.changes)


@on(StatusChanged)
def change_status(world: World, event: StatusChanged, sender: Sender) -> None:
    leg = leg_of(world, event, sender)
    reason = event.reason or f"leg {leg.number} is {event.status.replace('_', ' ')}"
    if (event.status, event.until) != (leg.status, leg.limited_until):
        _progress(world, leg)
        world.update(leg, status=event.status, status_at=world.now, limited_until=event.until)
    leg = world.update(leg, status_reason=reason)
    if leg.state in ALIVE and (leg.state, leg.reason) != (event.status, reason):
        check_for_stall(world, world.move(leg, event.status, reason))
        if leg.state == event.status and (run := world.require(Run, leg.run)).legs == leg.number:
            world.update(run, reason=reason)


def _progress(world: World, leg: Leg, turns: int = 0) -> None:
    end_stall(world, leg, "the leg is making progress again")
    # Only a heartbeat reverses a verdict, since the outbox delivers other events however late.
    due = world.watch + world.policy.legs_of(leg.agent).lost_after if leg.state in ALIVE else leg.due
    world.update(leg, progressed=world.watch, due=due, turns=leg.turns + turns)


@on(SessionSeen)
def link_to_run(world: World, event: SessionSeen, sender: Sender) -> None:
    leg_of(world, event, sender)
    if event.prompt and not (run := world.require(Run, event.run)).prompt:
        world.update(run, prompt=event.prompt)
    if known := world.get(Session, event.session):
        world.update(known, run=event.run, transcript=event.transcript or known.transcript)
        return
    world.create(Session, id=event.session, run=event.run, cli=event.cli, transcript=event.transcript)
    if event.whole and event.run == event.session:  # What an import counted is about to be told again.
        world.update(world.require(Run, event.run), turns=0, empty_replies=0, calls_asked=0, calls_returned=0)
