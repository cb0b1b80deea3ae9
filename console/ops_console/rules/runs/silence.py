"""What silence means: a lost leg, a dropped handoff, or only a sidecar that has stopped looking."""

from ops_bus.events.runs import SidecarAlive
from ops_bus.formatting import format_duration
from ops_bus.subjects import Sender
from ops_console.kernel import Row, World, on, when_due
from ops_console.rules.incidents import clear_incident, raise_incident
from ops_console.rules.runs.rows import Leg, Run


class Sidecar(Row):
    """Heard from without a break between the watch times `since` and `seen`."""

    table = "sidecar"

    since: float
    seen: float


@on(SidecarAlive)
def hear_sidecar(world: World, event: SidecarAlive, sender: Sender) -> None:
    known = world.get(Sidecar, sender.name)
    since = world.watch
    if known and world.watch - known.seen <= 2 * world.policy.legs.heartbeat:
        since = known.since
    else:
        clear_incident(world, "unobserved", sender.name, "the sidecar is back")
    world.put(Sidecar(id=sender.name, at=world.now, since=since, seen=world.watch))


@when_due(Leg)
def judge_silence(world: World, leg: Leg) -> None:
    assert leg.due is not None
    policy, turns = world.policy.legs, world.require(Run, leg.run).turns
    if leg.state == "handing_off":
        waited = format_duration(policy.handoff_within)
        reason = f"leg {leg.number} handed off after turn {turns}, and no successor started in {waited}"
        world.move(leg, "drop_handoff", reason)
    elif leg.sidecar and not _was_observed(world, leg):
        _wait_for_sidecar(world, leg)
    else:
        waited = format_duration(policy.lost_after)
        reason = f"leg {leg.number} fell silent after turn {turns}: no heartbeat for {waited}"
        world.move(leg, "be_lost", reason, ended_at=world.calendar_time(leg.due))


def _was_observed(world: World, leg: Leg) -> bool:
    """Was the sidecar alive, and not beating for the leg, for long enough to blame the leg?"""
    sidecar = world.get(Sidecar, leg.sidecar)
    return (
        sidecar is not None and sidecar.seen - max(leg.seen, sidecar.since) > world.policy.legs.lost_after / 2
    )


def _wait_for_sidecar(world: World, leg: Leg) -> None:
    world.update(leg, due=world.watch + world.policy.legs.heartbeat)
    if not leg.may("lose_observer"):
        return
    world.move(leg, "lose_observer", f"sidecar {leg.sidecar}, which beats for this leg, is silent")
    sidecar = world.get(Sidecar, leg.sidecar)
    if sidecar is None or world.watch - sidecar.seen > 2 * world.policy.legs.heartbeat:
        reason = f"sidecar {leg.sidecar} is silent, so the sessions on its host are not observed"
        raise_incident(world, "unobserved", leg.sidecar, reason)
