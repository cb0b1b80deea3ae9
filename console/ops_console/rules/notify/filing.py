"""Makes a parcel of each revision of a filed finding, and concludes the finding when its issue closes."""

from ops_bus.events.deliveries import IssueClosed
from ops_bus.subjects import Sender
from ops_console.kernel import World, on, on_change
from ops_console.rules.findings.decisions import conclude
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.delivery import resume
from ops_console.rules.notify.rows import Delivery, Parcel

_DISMISSING = ("not_planned", "duplicate")


def parcel_id(finding: str, revision: int) -> str:
    return f"{finding}.{revision}"


@on_change(Finding)
def follow_finding(world: World, before: Finding | None, finding: Finding) -> None:
    key = parcel_id(finding.id, finding.revision)
    if finding.state == "filed" and (known := world.get(Parcel, key)):
        resume(world, known)
    elif finding.state == "filed":
        world.put(
            Parcel(
                id=key,
                at=world.now,
                kind="finding",
                about=finding.id,
                revision=finding.revision,
                night=finding.night,
            )
        )
    elif finding.state in ("dismissed", "resolved"):
        for delivery in list(world.queue(Delivery, f"of {finding.id}")):
            _stand_down(world, delivery, finding)


@on_change(Delivery)
def catch_up_with_finding(world: World, before: Delivery | None, delivery: Delivery) -> None:
    """The operator may conclude a finding before it is routed, or while it is on its way."""
    finding = world.get(Finding, delivery.about)
    if finding and delivery.is_open:
        is_current = delivery.parcel == parcel_id(finding.id, finding.revision)
        if finding.state not in ("filed", "merged") or not is_current:
            _stand_down(world, world.require(Delivery, delivery.id), finding)


@on(IssueClosed)
def close(world: World, event: IssueClosed, sender: Sender) -> None:
    delivery = world.require(Delivery, event.delivery)
    if not delivery.may("untrack"):
        return
    why = f"{delivery.url} was closed as {(event.state_reason or 'completed').replace('_', ' ')}"
    world.move(delivery, "untrack", why)
    finding = world.require(Finding, delivery.about)
    if finding.state == "filed":
        conclude(world, finding, "dismiss" if event.state_reason in _DISMISSING else "resolve", why)


def _stand_down(world: World, delivery: Delivery, finding: Finding) -> None:
    if delivery.may("cancel"):
        world.move(delivery, "cancel", f"not sent: the finding is {finding.state}")
    elif delivery.may("untrack"):
        world.move(delivery, "untrack", delivery.reason)
