"""Keeps the policy, which service leads and when none was watching, and tells senders of them."""

import msgspec

from ops_bus.config.schema import applied_by_hosts, config_from
from ops_bus.events.watch import PolicyApplied, StreamBroken, Tick
from ops_console.kernel import Refused, Row, Sender, World, answers, on
from ops_console.kernel.bookkeeping import OutboxProgress, Policy, Rejection
from ops_console.kernel.fold import rejection_id
from ops_console.rules.incidents import IncidentKind, clear_incident, find_incident, raise_incident

BLIND_SPOT = IncidentKind("blind_spot", reminds=False)


class WatchState(Row):
    """The latest tick, and the service that leads. `at` is the first tick ever."""

    table = "watch"

    id: str = "watch"
    ticked_at: float
    tick_expected_by: float
    leader: str  # The service that performs effects,
    leads_until: float  # unless it has not ticked by this watch time.

    @property
    def is_open(self) -> bool:
        return True


class Gap(Row):
    """A time, from `at` to `until`, in which nobody was watching."""

    table = "gap"

    until: float


@on(PolicyApplied)
def adopt_policy(world: World, event: PolicyApplied, sender: Sender) -> None:
    try:
        config_from(event.policy)
    except msgspec.ValidationError as error:
        raise Refused(f"the policy is not valid: {error}") from error
    why = f"applied by {sender.role} {sender.name}"
    world.move_unnoted(
        world.ensure(Policy(settings={})), "apply", at=world.now, settings=event.policy, reason=why
    )
    world.load_policy()


@on(Tick)
def keep_watch(world: World, event: Tick, sender: Sender) -> None:
    patience = world.policy.legs.heartbeat  # Three ticks.
    last = world.get(WatchState, "watch")
    if last and world.now > last.tick_expected_by:
        world.put(Gap(id=f"{last.ticked_at:.3f}", at=last.ticked_at, until=world.now, reason="not watching"))
        world.count("unwatched_seconds", world.now - last.ticked_at)
    leader, leads_until = sender.name, world.watch + patience
    if last and last.leader != sender.name and world.watch <= last.leads_until:
        leader, leads_until = last.leader, last.leads_until
    world.put(
        WatchState(
            at=last.at if last else world.now,
            ticked_at=world.now,
            tick_expected_by=world.now + patience,
            leader=leader,
            leads_until=leads_until,
        )
    )


@on(StreamBroken)
def report_blind_spot(world: World, event: StreamBroken, sender: Sender) -> None:
    key = f"{sender.name} {world.now // 3600:.0f}"  # A flood breaks the stream again and again.
    if (known := find_incident(world, BLIND_SPOT, key)) and known.state == "acknowledged":
        clear_incident(world, BLIND_SPOT, key, "the stream has broken anew")
    if policy := world.get(Policy, "policy"):
        world.move_unnoted(policy, "miss")
    evidence = {"service": sender.name, "since": event.since or None}
    raise_incident(world, BLIND_SPOT, key, f"service {sender.name}: {event.reason}", evidence=evidence)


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
    """What became of an event, for a sender that cannot read the record."""
    rejection = world.get(Rejection, rejection_id(sender.log_subject, source, place))
    refusal = rejection.reason if rejection else ""
    return {"folded": is_folded(world, sender, source, place), "refusal": refusal}
