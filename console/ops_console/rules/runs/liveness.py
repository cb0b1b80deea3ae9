"""Notices legs that fall silent, and legs that are alive but get nowhere."""

from ops_bus.events.runs import BY_TELEMETRY, SidecarAlive
from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import format_clock, format_duration
from ops_console.kernel import Row, Sender, World, on, when_due
from ops_console.rules.incidents import IncidentKind, clear_incident, raise_incident, withdraw_incident
from ops_console.rules.runs.rows import Leg, Run

UNOBSERVED = IncidentKind(
    "unobserved",
    raised="A sidecar that sends heartbeats for sessions goes silent.",
    clears="The sidecar is back.",
    from_silence=True,
    needs_heartbeats=True,
)
NO_PROGRESS = IncidentKind(
    "no_progress",
    raised="A live leg has no turn, tool call or plain command's output for `legs.no_progress_after`.",
    clears="It acts or ends.",
    needs_heartbeats=True,
)
NEEDS_YOU = IncidentKind(
    "needs_you",
    raised="A leg has waited for a person for `legs.needs_you_after`.",
    clears="It goes on or ends.",
    is_wait=True,
    needs_heartbeats=True,
)
RATE_LIMITED = IncidentKind(
    "rate_limited",
    raised="A leg waits at a usage limit.",
    clears="It goes on or ends, and then no longer needs you.",
    is_wait=True,
    needs_heartbeats=True,
)
IDLE_AFTER_RESET = IncidentKind(
    "idle_after_reset",
    raised="A leg still waits `legs.no_progress_after` after its usage limit reset.",
    clears="It goes on or ends.",
    is_wait=True,
    needs_heartbeats=True,
)
_STALLS = {kind.name: kind for kind in (NO_PROGRESS, NEEDS_YOU, RATE_LIMITED, IDLE_AFTER_RESET)}
TIME_TO_RECOVER = 120  # For a wrapper with retries to end a hang, before that is an incident.


class Sidecar(Row):
    """A host's sidecar, heard from without a break between the watch times `since` and `seen`."""

    table = "sidecar"

    since: float
    seen: float
    every: float = 0  # Its period, where that is not `legs.heartbeat`.

    def is_silent(self, world: World) -> bool:
        return world.watch - self.seen > 2 * (self.every or world.policy.legs.heartbeat)


@on(SidecarAlive)
def hear_sidecar(world: World, event: SidecarAlive, sender: Sender) -> None:
    known = world.get(Sidecar, sender.name)
    since = world.watch
    if known and not known.is_silent(world):
        since = known.since
    else:
        clear_incident(world, UNOBSERVED, sender.name, "the sidecar is back")
    world.create(Sidecar, id=sender.name, since=since, seen=world.watch, every=event.every)


@on(PolicyApplied)
def follow_shorter_wait(world: World, event: PolicyApplied, sender: Sender) -> None:
    """A leg that is silent already sends nothing that would move its deadline."""
    for leg in world.open(Leg):
        policy = world.policy.legs_of(leg.agent)
        due = world.watch + (policy.handoff_within if leg.state == "handing_off" else policy.lost_after)
        if leg.due is not None and leg.due > due:
            world.update(leg, due=due)


@when_due(Leg)
def judge_silence(world: World, leg: Leg) -> None:
    """Silence means a dropped handoff, a lost leg, or only a sidecar that has stopped looking."""
    assert leg.due is not None
    policy, run = world.policy.legs_of(leg.agent), world.require(Run, leg.run)
    if leg.state == "handing_off":
        waited = format_duration(policy.handoff_within)
        reason = f"leg {leg.number} handed off after turn {run.turns}, and no successor started in {waited}"
        world.move(leg, "drop_handoff", reason)
    elif leg.sidecar and not _was_observed(world, leg):
        _wait_for_sidecar(world, leg)
    else:
        sign = f"no heartbeat for {format_duration(policy.lost_after)}"
        sign = "its telemetry stopped in mid-run" if run.via == BY_TELEMETRY else sign
        reason = f"leg {leg.number} fell silent after turn {run.turns}: {sign}"
        world.move(leg, "be_lost", reason, ended_at=world.calendar_time(leg.due))


def _was_observed(world: World, leg: Leg) -> bool:
    """Was the sidecar alive, and not beating for the leg, for long enough to blame the leg?"""
    sidecar, enough = world.get(Sidecar, leg.sidecar), world.policy.legs_of(leg.agent).lost_after / 2
    return sidecar is not None and sidecar.seen - max(leg.seen, sidecar.since) > enough


def _wait_for_sidecar(world: World, leg: Leg) -> None:
    world.update(leg, due=world.watch + world.policy.legs_of(leg.agent).heartbeat)
    if not leg.may("lose_observer"):
        return
    world.move(leg, "lose_observer", f"sidecar {leg.sidecar}, which beats for this leg, is silent")
    sidecar = world.get(Sidecar, leg.sidecar)
    if sidecar is None or sidecar.is_silent(world):
        reason = f"sidecar {leg.sidecar} is silent, so the sessions on its host are not observed"
        raise_incident(world, UNOBSERVED, leg.sidecar, reason)


def check_for_stall(world: World, leg: Leg) -> None:
    """Called on heartbeats, since only they show that a leg is alive."""
    stall = _stall_of(world, leg)
    if stall and stall[0].name != leg.stall:
        kind, reason = stall
        end_stall(world, leg, reason)
        evidence = {"leg": leg.number, "turns": leg.turns, "since": world.calendar_time(leg.progressed)}
        scope = world.require(Run, leg.run).scope
        raise_incident(
            world, kind, leg.id, reason, agent=leg.agent, run=leg.run, scope=scope, evidence=evidence
        )
        world.update(leg, stall=kind.name)


def end_stall(world: World, leg: Leg, how: str) -> None:
    if leg.stall:
        # A limit that was waited out needs nobody, and one that ended the leg is told by that ending.
        settle = withdraw_incident if leg.stall == RATE_LIMITED.name else clear_incident
        settle(world, _STALLS[leg.stall], leg.id, how)
        world.update(leg, stall="")


def _stall_of(world: World, leg: Leg) -> tuple[IncidentKind, str] | None:
    policy, quiet = world.policy.legs_of(leg.agent), world.watch - leg.progressed
    patience = policy.no_progress_after + TIME_TO_RECOVER * leg.recovers
    if leg.state == "running" and quiet >= patience:
        waited = format_duration(quiet)
        return NO_PROGRESS, f"leg {leg.number} is alive, with no turn or tool call for {waited}"
    if leg.state == "needs_you" and quiet >= policy.needs_you_after:
        return NEEDS_YOU, f"waiting for a person: {leg.status_reason}"
    if leg.state != "rate_limited":
        return None
    is_in_hand = leg.recovers and (leg.limited_until is not None or quiet < patience)
    if leg.limited_until is None:
        return None if is_in_hand else (RATE_LIMITED, "rate limited, with no time given for the reset")
    reset = format_clock(leg.limited_until, world.policy.night.zone)
    if world.now >= leg.limited_until + patience:
        return IDLE_AFTER_RESET, f"still idle, though its rate limit was reset at {reset}"
    return None if is_in_hand else (RATE_LIMITED, f"rate limited until {reset}")
