"""Routes parcels to destinations, times their retries, and keeps a finding in step with its issue.

A delivery stays open until it is made, or has lost its purpose.
"""

from datetime import datetime

from ops_bus.config.schema import Config
from ops_bus.events.watch import (
    DeliveryBegun,
    DeliveryMade,
    DestinationAnswered,
    DestinationFailed,
    DestinationRemoved,
    IssueClosed,
    ParcelRouted,
)
from ops_bus.formatting import DAY
from ops_console.kernel import Sender, World, on, on_change, when_due
from ops_console.rules.findings.groups import members_of
from ops_console.rules.findings.lifecycle import dismiss, resolve
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import IncidentKind, clear_incident, raise_incident
from ops_console.rules.notify.rows import Delivery, Destination, Parcel
from ops_console.rules.watch.nights import ONE_DAY

DESTINATION_FAILING = IncidentKind("destination_failing")
LONGEST_PAUSE = 3600
_DISMISSING = ("not_planned", "duplicate")


@on(ParcelRouted)
def route(world: World, event: ParcelRouted, sender: Sender) -> None:
    parcel = world.require(Parcel, event.parcel)
    for delivery in _deliveries_of(world, parcel):
        if delivery.may("cancel") and delivery.destination not in event.destinations:
            world.move(delivery, "cancel", f"{delivery.destination} is no longer set", due_at=None)
    world.move_unnoted(parcel, "route" if event.destinations else "keep", destinations=event.destinations)
    stale_at = None if parcel.kind == "finding" else world.now + DAY
    for name in event.destinations:
        if world.get(Delivery, key := Delivery.id_of(parcel.id, name)) is None:
            world.create(
                Delivery, id=key, parcel=parcel.id, about=parcel.about, destination=name, due_at=stale_at
            )
    _resume(world, parcel)


def _deliveries_of(world: World, parcel: Parcel) -> list[Delivery]:
    names = world.require(Parcel, parcel.id).destinations
    return [world.require(Delivery, Delivery.id_of(parcel.id, name)) for name in names]


def _resume(world: World, parcel: Parcel) -> None:
    for delivery in _deliveries_of(world, parcel):
        if parcel.kind == "finding" and delivery.may("resume"):
            world.move(delivery, "resume", f"on its way to {delivery.destination} again")


@on(DeliveryBegun)
def begin(world: World, event: DeliveryBegun, sender: Sender) -> None:
    delivery = world.require(Delivery, event.delivery)
    delivery = world.update(delivery, attempts=delivery.attempts + 1)
    world.update(delivery, retry_at=_retry_time(world, delivery))


@on(DeliveryMade)
def make(world: World, event: DeliveryMade, sender: Sender) -> None:
    delivery = world.require(Delivery, event.delivery)
    trigger = "deliver" if event.issue is None else "track"
    if delivery.may(trigger):
        reason = f"delivered to {delivery.destination}" + (f": {event.url}" if event.url else "")
        world.move(delivery, trigger, reason, url=event.url, issue=event.issue, due_at=None)
        world.count("deliveries", kind=world.require(Parcel, delivery.parcel).kind)
        _recover(world, delivery.destination)


@on(DestinationFailed)
def fail(world: World, event: DestinationFailed, sender: Sender) -> None:
    name = event.destination
    if event.delivery and (delivery := world.require(Delivery, event.delivery)).may("fail"):
        world.move_unnoted(delivery, "fail", reason=event.error, retry_at=_retry_time(world, delivery))
    known = world.get(Destination, name) or world.create(Destination, id=name, state="working")
    since = known.at if known.is_open else world.now
    world.move_unnoted(known, "fail", at=since, reason=event.error, paused_until=world.now + event.wait)
    world.count("delivery_failures")
    # One failure is weather. It takes a failed retry, or a long ban, to be worth a person's time.
    if world.now - since >= world.policy.filing.retry_after or event.wait >= LONGEST_PAUSE:
        reason = f"{name} is failing, and is tried again: {event.error}"
        raise_incident(world, DESTINATION_FAILING, name, reason, evidence={"since": since})


@on(DestinationAnswered)
def hear_from(world: World, event: DestinationAnswered, sender: Sender) -> None:
    _recover(world, event.destination)


@on(DestinationRemoved)
def forget(world: World, event: DestinationRemoved, sender: Sender) -> None:
    if destination := world.get(Destination, event.destination):
        world.remove(destination)
    clear_incident(world, DESTINATION_FAILING, event.destination, "it is no longer set")


@when_due(Delivery, calendar=True)
def drop_stale_notice(world: World, delivery: Delivery) -> None:
    world.move(delivery, "cancel", f"not delivered within a day: {delivery.reason or 'never tried'}")


def _retry_time(world: World, delivery: Delivery) -> float:
    doublings = min(max(delivery.attempts - 1, 0), 20)
    return world.now + min(world.policy.filing.retry_after * (1 << doublings), LONGEST_PAUSE)


def _recover(world: World, name: str) -> None:
    destination = world.get(Destination, name)
    if destination and destination.is_open and not world.queue_length(Delivery, f"failing to {name}"):
        world.move_unnoted(destination, "recover", reason="it works again")
        clear_incident(world, DESTINATION_FAILING, name, "it works again")


def is_paused(world: World, destination: str) -> bool:
    known = world.get(Destination, destination)
    return known is not None and world.now < known.paused_until


def is_due(world: World, delivery: Delivery) -> bool:
    """Whether to attempt it now. It only reads, so the service may ask before it acts."""
    if world.now < delivery.retry_at or is_paused(world, delivery.destination):
        return False
    parcel = world.require(Parcel, delivery.parcel)
    if parcel.kind == "report" and world.now < parcel.at + world.policy.notify.group_wait:
        return False  # The night's findings are being filed, and the report should link to them.
    return parcel.kind == "finding" or parcel.wakes or after_quiet_hours(world.now, world.policy) == world.now


def after_quiet_hours(moment: float, policy: Config) -> float:
    """The moment itself, or the end of the quiet hours in which it falls."""
    if (span := policy.notify.quiet_span()) is None:
        return moment
    begin, end = span
    local = datetime.fromtimestamp(moment, policy.night.zone)
    has_begun, has_ended = local.time() >= begin, local.time() >= end
    if not (has_begun and not has_ended if begin < end else has_begun or not has_ended):
        return moment
    day = local.date() + ONE_DAY if has_ended else local.date()
    return datetime.combine(day, end.replace(fold=local.fold), local.tzinfo).timestamp()


@on_change(Finding)
def follow_finding(world: World, before: Finding | None, finding: Finding) -> None:
    key = finding.parcel
    if finding.state == "filed" and (known := world.get(Parcel, key)):
        _resume(world, known)
        for row in (known, *_deliveries_of(world, known)):  # A group's issue passes from lead to lead.
            world.update(row, about=finding.id)
    elif finding.state == "filed":
        world.create(
            Parcel, id=key, kind="finding", about=finding.id, revision=finding.revision, night=finding.night
        )
    elif finding.state in ("dismissed", "resolved"):
        for delivery in list(world.queue(Delivery, f"of {finding.id}")):
            _call_off(world, delivery, finding)


@on_change(Delivery)
def catch_up_with_finding(world: World, before: Delivery | None, delivery: Delivery) -> None:
    """The operator may conclude a finding before it is routed, or while it is on its way."""
    finding = world.get(Finding, delivery.about)
    if finding and delivery.is_open:
        is_current = delivery.parcel == finding.parcel
        if finding.state not in ("filed", "merged") or not is_current:
            _call_off(world, world.require(Delivery, delivery.id), finding)


@on(IssueClosed)
def close(world: World, event: IssueClosed, sender: Sender) -> None:
    delivery = world.require(Delivery, event.delivery)
    if not delivery.may("untrack"):
        return
    why = f"{delivery.url} was closed as {(event.state_reason or 'completed').replace('_', ' ')}"
    world.move(delivery, "untrack", why)
    finding = world.require(Finding, delivery.about)
    if finding.state == "filed":
        for each in members_of(world, finding):
            (dismiss if event.state_reason in _DISMISSING else resolve)(world, each, why)


def _call_off(world: World, delivery: Delivery, finding: Finding) -> None:
    if delivery.may("cancel"):
        world.move(delivery, "cancel", f"not sent: the finding is {finding.state}")
    elif delivery.may("untrack"):
        world.move(delivery, "untrack", delivery.reason)
