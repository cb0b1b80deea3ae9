"""Keeps a delivery pending for just as long as its destination differs from the record.

The rules say what a destination should have, or what it was found to have. The state follows from the two.
"""

from typing import Any

from ops_console.kernel import World
from ops_console.rules.findings.groups import members_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.rows import DELETED, GITHUB, UNDELIVERED, Delivery, Edition, Parcel


def deliveries_of(world: World, parcel: Parcel) -> list[Delivery]:
    """With its issue, even if the parcel has since been routed elsewhere."""
    names = dict.fromkeys((*world.require(Parcel, parcel.id).destinations, GITHUB))
    return [each for name in names if (each := world.get(Delivery, Delivery.id_of(parcel.id, name)))]


def edition_of(world: World, delivery: Delivery) -> Edition | None:
    """What an attempt would say now. None for a notice or a report."""
    if (finding := world.get(Finding, delivery.about)) is None:
        return None
    members = members_of(world, finding)
    listed = members if delivery.destination == GITHUB else ()  # Only an issue can be closed on them.
    return Edition(
        update=delivery.update,
        severity=max(members, key=lambda each: each.level).severity,
        findings=tuple((each.id, each.waiting_since) for each in listed),
    )


def want(world: World, delivery: Delivery, why: str, **changes: Any) -> None:
    """Change what a destination that has the parcel should have."""
    delivery = world.update(_dated(world, delivery), **changes)
    if delivery.closed_as == DELETED and not delivery.close_as:
        delivery = world.update(delivery, issue=None, url="", closed_as="", update=delivery.update + 1)
    if delivery.state not in UNDELIVERED:
        _settle(world, delivery, why)
    elif not (delivery.attempts or _has_work(delivery)):  # After an attempt, only its result can tell.
        _rest(world, delivery, why)


def heard(world: World, delivery: Delivery, why: str, **changes: Any) -> Delivery:
    """Note what the destination was found to have, which ends all doubt about earlier attempts."""
    delivery = _dated(world, delivery)
    changes = {"is_shelved": False, "is_turning": False, "sending": None, **changes}
    delivery = world.update(delivery, version=delivery.version + 1, **changes)
    if not _settle(world, delivery, why):
        world.note(world.update(delivery, reason=why), why)
    return world.require(Delivery, delivery.id)


def drop(world: World, delivery: Delivery, why: str) -> None:
    """Give up what is waiting to be sent. What was sent before keeps its link."""
    if delivery.state in UNDELIVERED and delivery.is_made:
        _rest(world, delivery, why)
    elif delivery.state in UNDELIVERED:
        world.move(delivery, "cancel", why, due_at=None)


def resume(world: World, parcel: Parcel) -> None:
    parcel = world.require(Parcel, parcel.id)
    for delivery in deliveries_of(world, parcel):
        if (
            parcel.kind == "finding"
            and delivery.may("resume")
            and delivery.destination in parcel.destinations
        ):
            world.move(delivery, "resume", f"on its way to {delivery.destination} again")


def _dated(world: World, delivery: Delivery) -> Delivery:
    """A row of format 1 holds two facts only in its state and reason, which are about to change."""
    delivery = world.require(Delivery, delivery.id)
    if delivery.made_at is not None:
        return delivery
    return world.update(delivery, made_at=delivery.at, closed_as=delivery.closing)


def _settle(world: World, delivery: Delivery, why: str) -> bool:
    """Whether its state changed."""
    if not _has_work(delivery):
        return _rest(world, delivery, why)
    world.update(delivery, attempts=0, retry_at=0.0)
    if is_moved := delivery.may("revise"):
        world.move(delivery, "revise", why)
    return is_moved


def _has_work(delivery: Delivery) -> bool:
    if delivery.close_as:
        return not delivery.closed_as
    return bool(delivery.closed_as) or delivery.update > delivery.shown_update


def _rest(world: World, delivery: Delivery, why: str) -> bool:
    is_watched = delivery.issue is not None and (delivery.is_shelved or not delivery.closed_as)
    trigger = "track" if is_watched else "deliver"
    if is_moved := delivery.may(trigger):
        world.move(delivery, trigger, why)
    return is_moved
