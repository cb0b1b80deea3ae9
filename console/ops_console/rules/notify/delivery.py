"""Routes parcels to destinations, and times their retries.

A delivery stays open until it is made, or has lost its purpose.
"""

from datetime import datetime

from ops_bus.config.schema import Config
from ops_bus.config.service import FilingTable
from ops_bus.events.watch import (
    DeliveryBegun,
    DeliveryMade,
    DestinationAnswered,
    DestinationFailed,
    DestinationRemoved,
    ParcelRouted,
)
from ops_bus.formatting import DAY
from ops_console.kernel import Sender, World, on, when_due
from ops_console.rules.incidents import IncidentKind, clear_incident, raise_incident
from ops_console.rules.notify.rows import GITHUB, UNDELIVERED, Delivery, Destination, Parcel
from ops_console.rules.notify.settling import deliveries_of, drop, edition_of, heard, resume
from ops_console.rules.watch.nights import ONE_DAY

DESTINATION_FAILING = IncidentKind(
    "destination_failing",
    raised="A retry to a tracker, a notice address or the dead-man address fails.",
    clears="It works.",
)
LONGEST_PAUSE = 3600


@on(ParcelRouted)
def route(world: World, event: ParcelRouted, sender: Sender) -> None:
    parcel = world.require(Parcel, event.parcel)
    for delivery in deliveries_of(world, parcel):
        if delivery.destination not in event.destinations:
            drop(world, delivery, f"{delivery.destination} is no longer set")
    world.move_unnoted(parcel, "route" if event.destinations else "keep", destinations=event.destinations)
    stale_at = None if parcel.kind == "finding" else world.now + DAY
    for name in event.destinations:
        if world.get(Delivery, key := Delivery.id_of(parcel.id, name)) is None:
            world.create(
                Delivery, id=key, parcel=parcel.id, about=parcel.about, destination=name, due_at=stale_at
            )
    resume(world, parcel)


@on(DeliveryBegun)
def begin(world: World, event: DeliveryBegun, sender: Sender) -> None:
    delivery = world.require(Delivery, event.delivery)
    if delivery.state not in UNDELIVERED:
        return
    delivery = world.update(delivery, attempts=delivery.attempts + 1)
    edition = edition_of(world, delivery)
    turns = delivery.issue is not None and bool(delivery.close_as) != bool(delivery.closed_as)
    may_create = delivery.destination == GITHUB and delivery.issue is None and not delivery.close_as
    lag = list_lag(world.policy.filing) if may_create else 0
    world.update(
        delivery,
        retry_at=max(_retry_time(world, delivery), world.now + lag),  # It holds if no result ever comes.
        sending=edition,
        shown=delivery.shown if delivery.is_made else delivery.shown or edition,
        is_turning=delivery.is_turning or turns,
    )


@on(DeliveryMade)
def make(world: World, event: DeliveryMade, sender: Sender) -> None:
    delivery = world.require(Delivery, event.delivery)
    if delivery.state not in (*UNDELIVERED, "cancelled"):
        return
    url = event.url or delivery.url
    if event.closed_as:
        why = f"closed {url} as {event.closed_as.replace('_', ' ')}"
    else:
        why = f"{'updated at' if delivery.is_made else 'delivered to'} {delivery.destination}"
        why += f": {url}" if url else ""
        world.update(delivery, shown=delivery.sending or delivery.shown or edition_of(world, delivery))
    if not delivery.is_made:
        world.count("deliveries", kind=world.require(Parcel, delivery.parcel).kind)
    world.update(delivery, url=url, issue=event.issue, made_at=world.now, due_at=None)
    heard(world, delivery, why, closed_as=event.closed_as)
    recover(world, delivery.destination)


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
    recover(world, event.destination)


@on(DestinationRemoved)
def forget(world: World, event: DestinationRemoved, sender: Sender) -> None:
    for delivery in list(world.queue(Delivery, "undelivered")):
        if delivery.destination == event.destination and delivery.is_made:
            drop(world, delivery, f"{delivery.destination} is no longer set")
    if destination := world.get(Destination, event.destination):
        world.remove(destination)
    clear_incident(world, DESTINATION_FAILING, event.destination, "it is no longer set")


@when_due(Delivery, calendar=True)
def drop_stale_notice(world: World, delivery: Delivery) -> None:
    world.move(delivery, "cancel", f"not delivered within a day: {delivery.reason or 'never tried'}")


def list_lag(filing: FilingTable) -> float:
    """How long a new issue is given to show in GitHub's list: ten minutes, as eight have been seen."""
    return min(20 * filing.retry_after, LONGEST_PAUSE / 2)


def _retry_time(world: World, delivery: Delivery) -> float:
    doublings = min(max(delivery.attempts - 1, 0), 20)
    return world.now + min(world.policy.filing.retry_after * (1 << doublings), LONGEST_PAUSE)


def recover(world: World, name: str) -> None:
    """The destination has answered. It works again, unless a delivery to it still fails."""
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
    if (
        delivery.destination == GITHUB
        and not delivery.close_as
        and _has_issue_to_close(world, delivery.about)
    ):
        return False
    parcel = world.require(Parcel, delivery.parcel)
    if parcel.kind == "report" and world.now < parcel.at + world.policy.notify.group_wait:
        return False  # The night's findings are being filed, and the report should link to them.
    return parcel.kind == "finding" or parcel.wakes or after_quiet_hours(world.now, world.policy) == world.now


def _has_issue_to_close(world: World, finding: str) -> bool:
    return any(each.close_as and each.state in UNDELIVERED for each in world.queue(Delivery, f"of {finding}"))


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
