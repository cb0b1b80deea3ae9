"""Tells destinations what becomes of a finding: it is filed, changes, turns worse, ends or is filed again."""

from ops_bus.events.watch import DeliveryBegun, Tick
from ops_console.kernel import Sender, World, on, on_change
from ops_console.rules.findings.groups import gravest_level, lead_of
from ops_console.rules.findings.rows import Finding, Sighting, level_of
from ops_console.rules.notify.rows import GITHUB, UNDELIVERED, Delivery, Parcel
from ops_console.rules.notify.settling import deliveries_of, drop, resume, want

_CLOSE_AS = {"resolved": "completed", "dismissed": "not_planned", "merged": "duplicate"}


def issue_of(world: World, finding: Finding) -> Delivery | None:
    return world.get(Delivery, Delivery.id_of(finding.parcel, GITHUB))


@on_change(Finding)
def follow_finding(world: World, before: Finding | None, finding: Finding) -> None:
    if finding.state != "filed" and (finding.state not in _CLOSE_AS or before is None):
        return
    latest = world.require(Finding, finding.id)
    if finding.state == latest.state == "filed":
        finding = latest  # The same event may have put it under an older issue.
    parcel = world.get(Parcel, key := finding.parcel)
    if parcel and finding.state == "filed":
        _file_again(world, parcel, finding, is_heir=before is not None and before.state == "grouped")
    elif parcel and parcel.about == finding.id:
        for delivery in deliveries_of(world, parcel):
            _call_off(world, delivery, finding)
    elif finding.state == "filed":
        world.create(
            Parcel, id=key, kind="finding", about=finding.id, revision=finding.revision, night=finding.night
        )


def _file_again(world: World, parcel: Parcel, finding: Finding, *, is_heir: bool) -> None:
    for row in (parcel, *deliveries_of(world, parcel)):  # A group's issue passes from lead to lead.
        world.update(row, about=finding.id)
    if (issue := issue_of(world, finding)) and not is_heir:
        if issue.is_made:
            want(world, issue, finding.reason, close_as="")
        else:
            world.update(issue, close_as="")
    resume(world, parcel)


@on_change(Delivery)
def catch_up_with_finding(world: World, before: Delivery | None, delivery: Delivery) -> None:
    """The operator may conclude a finding before it is routed."""
    if delivery.state != "pending" or delivery.is_made:
        return
    delivery = world.require(Delivery, delivery.id)
    finding = world.get(Finding, delivery.about)
    if finding and (finding.state != "filed" or delivery.parcel != finding.parcel):
        _call_off(world, delivery, finding)


def _call_off(world: World, delivery: Delivery, finding: Finding) -> None:
    why, close_as = f"not sent: the finding is {finding.state}", _CLOSE_AS.get(finding.state, "completed")
    if delivery.destination != GITHUB:
        if finding.state != "merged" or delivery.parcel != finding.parcel:
            drop(world, delivery, why)
    elif delivery.is_made:
        want(world, delivery, finding.reason, close_as=close_as, is_shelved=False)
    else:
        world.update(delivery, close_as=close_as)
        if not delivery.attempts:  # Any attempt may have created an issue, which must be looked for.
            drop(world, delivery, why)


@on(Tick)
def send_updates(world: World, event: Tick, sender: Sender) -> None:
    """A flood of findings into one group is one edit, and only "worse" follows another edit at once."""
    for finding in list(world.queue(Finding, "outdated")):
        issue = issue_of(world, finding)
        edit_at = (issue.made_at or 0) + world.policy.filing.check_every if issue else 0
        if finding.outdated == "worse" or world.now >= edit_at:
            _send_update(world, finding)


@on(DeliveryBegun)
def take_update_along(world: World, event: DeliveryBegun, sender: Sender) -> None:
    """The attempt tells of the finding as it is now, so it must carry the number of that update."""
    finding = world.get(Finding, world.require(Delivery, event.delivery).about)
    if finding and finding.outdated:
        _send_update(world, finding)


def _send_update(world: World, finding: Finding) -> None:
    world.update(finding, outdated="")
    if finding.state != "filed" or (parcel := world.get(Parcel, finding.parcel)) is None:
        return
    for delivery in deliveries_of(world, parcel):
        is_worse = finding.outdated == "worse" and _is_graver_than_shown(world, finding, delivery)
        if not (is_worse or delivery.destination == GITHUB):
            continue
        update = delivery.update + 1
        changes = {"update": update, "worsened": update if is_worse else delivery.worsened}
        if delivery.is_made and is_worse:
            want(world, delivery, "the finding turned worse", close_as="", **changes)
        elif delivery.is_made:
            want(world, delivery, "the finding's group changed", **changes)
        elif delivery.attempts and delivery.state in UNDELIVERED:  # That attempt may have arrived.
            world.update(delivery, **changes)


def _is_graver_than_shown(world: World, finding: Finding, delivery: Delivery) -> bool:
    return delivery.shown is None or gravest_level(world, finding) > level_of(delivery.shown.severity)


@on_change(Sighting)
def unshelve(world: World, before: Sighting | None, sighting: Sighting) -> None:
    """A problem that is seen again is not stale, whatever a bot thought."""
    lead = lead_of(world, world.require(Finding, sighting.finding))
    for delivery in list(world.queue(Delivery, f"of {lead.id}")):
        if delivery.is_shelved and delivery.close_as:
            want(world, delivery, "the finding was seen again", close_as="")
