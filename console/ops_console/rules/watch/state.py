"""Keeps the policy, which service leads and when none was watching, and blames that for what it caused."""

import msgspec

from ops_bus.config.schema import applied_by_hosts, config_from
from ops_bus.config.watch import LegsTable
from ops_bus.events.watch import EventsLost, PolicyApplied, StreamBroken, Tick
from ops_bus.formatting import format_clock, format_duration
from ops_console.kernel import Refused, Row, Sender, World, answers, on, on_change, when_due
from ops_console.kernel.bookkeeping import OutboxProgress, Policy, Rejection
from ops_console.kernel.fold import rejection_id
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.incidents import (
    Incident,
    IncidentKind,
    clear_incident,
    find_incident,
    kind_named,
    raise_incident,
)

BLIND_SPOT = IncidentKind(
    "blind_spot",
    raised="Events were lost by the stream or on a full disk, or telemetry was refused.",
    clears="You acknowledge it.",
    reminds=False,
)


class WatchState(Row):
    """The latest tick, and the service that leads. `at` is the first tick ever."""

    table = "watch"
    is_open = True

    id: str = "watch"
    ticked_at: float
    tick_expected_by: float
    leader: str  # The service that performs effects,
    leads_until: float  # unless it has not ticked by this watch time.


class Gap(Row):
    """A time, from `at` to `until`, in which nobody was watching."""

    table = "gap"

    until: float


class Consequence(Row):
    """The incident with this id is explained by `cause`, a gap or an incident. `reason` describes that."""

    table = "consequence"

    cause: str
    is_outage: bool = False


class RecentOutage(Row):
    """A long gap, from its end until every deadline that began before that has passed."""

    table = "aftermath"

    id: str = "aftermath"
    gap: str


@on(PolicyApplied)
def adopt_policy(world: World, event: PolicyApplied, sender: Sender) -> None:
    try:
        config_from(event.policy)
    except msgspec.ValidationError as error:
        raise Refused(f"the policy is not valid: {error}") from error
    world.create(Policy, settings=event.policy, reason=f"applied by {sender.role} {sender.name}")
    world.load_policy()


@on(Tick)
def keep_watch(world: World, event: Tick, sender: Sender) -> None:
    patience = world.policy.legs.heartbeat  # Three ticks.
    last = world.get(WatchState, "watch") or world.create(
        WatchState,
        ticked_at=world.now,
        tick_expected_by=world.now,
        leader=sender.name,
        leads_until=world.watch,
    )
    if world.now > last.tick_expected_by:
        since = last.ticked_at
        world.create(Gap, id=f"{since:.3f}", at=since, until=world.now, reason="not watching")
        world.count("unwatched_seconds", world.now - since)
    if last.leader == sender.name or world.watch > last.leads_until:
        world.update(last, leader=sender.name, leads_until=world.watch + patience)
    world.update(last, ticked_at=world.now, tick_expected_by=world.now + patience)


@on(StreamBroken)
def report_blind_spot(world: World, event: StreamBroken, sender: Sender) -> None:
    key = f"{sender.name} {world.now // 3600:.0f}"  # A flood breaks the stream again and again.
    if (known := find_incident(world, BLIND_SPOT, key)) and known.state == "acknowledged":
        clear_incident(world, BLIND_SPOT, key, "the stream has broken anew")
    if policy := world.get(Policy, "policy"):
        world.move_unnoted(policy, "miss")
    evidence = {"service": sender.name, "since": event.since or None}
    raise_incident(world, BLIND_SPOT, key, f"service {sender.name}: {event.reason}", evidence=evidence)


@on(EventsLost)
def report_lost_events(world: World, event: EventsLost, sender: Sender) -> None:
    key = f"{'receiver' if event.why else 'disk'} of {sender.name}"
    if (known := find_incident(world, BLIND_SPOT, key)) and known.state == "acknowledged":
        clear_incident(world, BLIND_SPOT, key, "more events were lost")
    reason = f"events of {event.whose} were lost on {sender.name}: {event.why or 'its disk took no more'}"
    raise_incident(world, BLIND_SPOT, key, reason, evidence={"host": sender.name, "since": event.since})


def is_watching(watch: WatchState | None, now: float) -> bool:
    return watch is not None and now <= watch.tick_expected_by


@answers("host_settings")
def host_settings(world: World, sender: Sender) -> dict[str, object]:
    return applied_by_hosts(world.policy)


@answers("folded")
def is_folded(world: World, sender: Sender, source: str, place: int) -> bool:
    """Tells a bid that lost from one that is still on its way."""
    seen = world.get(OutboxProgress, OutboxProgress.id_of(sender.log_subject, source))
    return seen is not None and seen.has(place)


@answers("fate")
def fate_of(world: World, sender: Sender, source: str, place: int) -> dict[str, object]:
    """What became of an event, for a sender that cannot read the record. `messages` tell of its refusal."""
    rejection = world.get(Rejection, rejection_id(sender.log_subject, source, place))
    refusal = rejection.reason if rejection else ""
    letters = [each.id for each in world.queue(InboxMessage, f"about {rejection.id}")] if rejection else []
    return {"folded": is_folded(world, sender, source, place), "refusal": refusal, "messages": letters}


def recent_outage(world: World) -> RecentOutage | None:
    return world.get(RecentOutage, "aftermath")


def outage_behind(world: World, agent: str) -> RecentOutage | None:
    """The recent outage, if it was long enough, and is recent enough, to have silenced this agent."""
    if (outage := recent_outage(world)) is None or outage.due is None:
        return None
    legs, gap = world.policy.legs_of(agent), world.get(Gap, outage.gap)
    sooner = max(map(_aftermath, _all_legs(world))) - _aftermath(legs)
    is_too_short = gap is not None and gap.until - gap.at < legs.lost_after
    return None if is_too_short or (sooner and world.watch > outage.due - sooner) else outage


def _all_legs(world: World) -> tuple[LegsTable, ...]:
    return world.policy.legs, *world.policy.own_legs.values()


def _aftermath(legs: LegsTable) -> float:
    return max(legs.lost_after, legs.handoff_within) + legs.tick


@on_change(Gap)
def remember_outage(world: World, before: Gap | None, gap: Gap) -> None:
    if gap.until - gap.at < min(legs.lost_after for legs in _all_legs(world)):
        return  # Too short to have silenced anyone.
    began = format_clock(gap.at, world.policy.night.zone)
    reason = f"nobody was watching for {format_duration(gap.until - gap.at)} from {began}"
    due = world.watch + max(map(_aftermath, _all_legs(world)))
    world.create(RecentOutage, gap=gap.id, reason=reason, due=due)


@when_due(RecentOutage)
def forget_outage(world: World, ended: RecentOutage) -> None:
    world.remove(ended)


@on_change(Incident)
def blame_outage(world: World, before: Incident | None, incident: Incident) -> None:
    has_begun = incident.state == "open" and (before is None or before.state == "cleared")
    if not has_begun or not kind_named(world.book, incident.kind).from_silence:
        return
    if outage := outage_behind(world, incident.agent):
        world.create(Consequence, id=incident.id, cause=outage.gap, reason=outage.reason, is_outage=True)
    elif before and (earlier := world.get(Consequence, incident.id)):  # It recurs for a reason of its own.
        world.remove(earlier)
