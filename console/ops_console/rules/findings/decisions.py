"""Applies the operator's decisions on findings: file, dismiss, resolve, merge and split."""

from ops_bus.events.findings import FindingDecided, FindingsMerged, FindingSplit
from ops_console.kernel import Refused, Sender, World, on
from ops_console.rules.findings.cap import allot_slots, file_finding
from ops_console.rules.findings.rows import SEVERITIES, UNFILED, Finding
from ops_console.rules.watch.nights import tonight

_PAST = {"dismiss": "dismissed", "file": "filed", "resolve": "resolved"}


def conclude(world: World, finding: Finding, trigger: str, why: str) -> None:
    """Dismiss, resolve or withdraw a finding, and give away any slot that it held."""
    world.move(finding, trigger, why)
    allot_slots(world)


def merge_target(world: World, finding: Finding) -> Finding:
    """The finding itself, or the one that it is merged into."""
    while finding.merged_into:
        finding = world.require(Finding, finding.merged_into)
    return finding


@on(FindingDecided)
def decide(world: World, event: FindingDecided, sender: Sender) -> None:
    finding = merge_target(world, world.require(Finding, event.finding))
    why = f"{_PAST[event.decision]} by {sender.name}" + (f": {event.reason}" if event.reason else "")
    if event.decision == "file":
        file_finding(world, finding, tonight(world), why)
        allot_slots(world)
    else:
        conclude(world, finding, event.decision, why)


@on(FindingsMerged)
def merge(world: World, event: FindingsMerged, sender: Sender) -> None:
    finding = world.require(Finding, event.finding)
    into = merge_target(world, world.require(Finding, event.into))
    if into.id == finding.id:
        raise Refused(f"{event.finding} and {event.into} are one finding already")
    if finding.state == "filed" and into.state in UNFILED:
        raise Refused(f"{finding.id} is filed, and would be filed again: merge {into.id} into it instead")
    world.move(finding, "merge", f"merged into {into.id} by {sender.name}", merged_into=into.id)
    world.note(into, f"took in {finding.id}: {finding.title}")
    severity = max(into.severity, finding.severity, key=SEVERITIES.index)
    world.update(into, sightings=into.sightings + finding.sightings, severity=severity)
    allot_slots(world)


@on(FindingSplit)
def split(world: World, event: FindingSplit, sender: Sender) -> None:
    finding = holder = world.require(Finding, event.finding)
    was_filed = finding.filed_at is not None
    why = f"split from {finding.merged_into} by {sender.name}"
    world.move(finding, "split_filed" if was_filed else "split", why, merged_into="")
    while holder.merged_into:
        holder = world.require(Finding, holder.merged_into)
        world.update(holder, sightings=holder.sightings - finding.sightings)
    allot_slots(world)
