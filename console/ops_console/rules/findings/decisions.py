"""The operator's word on findings: to dismiss, file, resolve, merge or split them."""

from ops_bus.events.findings import FindingDecided, FindingsMerged, FindingSplit
from ops_console.kernel import Refused, Sender, World, on
from ops_console.rules.findings.alarms import call_off_alarms
from ops_console.rules.findings.cap import give_slot, hold_or_release
from ops_console.rules.findings.groups import leave_group, members_of
from ops_console.rules.findings.lifecycle import conclude, dismiss, merge_target, reopen, resolve, worsen
from ops_console.rules.findings.merges import unmerge
from ops_console.rules.findings.rows import UNFILED, Finding, level_of
from ops_console.rules.watch.nights import tonight

_PAST = {"dismiss": "dismissed", "file": "filed", "resolve": "resolved"}


@on(FindingDecided)
def decide(world: World, event: FindingDecided, sender: Sender) -> None:
    finding = merge_target(world, world.require(Finding, event.finding))
    why = f"{_PAST[event.decision]} by {sender.name}" + (f": {event.reason}" if event.reason else "")
    if event.decision == "file":
        _file(world, finding, why)
        return
    for each in members_of(world, finding) if event.with_group else [finding]:
        (dismiss if event.decision == "dismiss" else _resolve)(world, each, why)


def _file(world: World, finding: Finding, why: str) -> None:
    if finding.state == "grouped":
        leave_group(world, finding)
    give_slot(world, world.update(finding, ruled_out_as=None, reviewed=finding.revision), tonight(world), why)


def _resolve(world: World, finding: Finding, why: str) -> None:
    """It replaces the operator's earlier word, and gives a recurring finding a fresh start."""
    call_off_alarms(world, finding, why)
    resolve(world, finding, why)
    world.update(finding, ruled_out_as=None, fixes=0, is_recurring=False)


def would_be_filed_again(finding: Finding, into: Finding) -> bool:
    """What is filed cannot be merged into what may yet be."""
    return finding.state == "filed" and into.state in (*UNFILED, "stale")


@on(FindingsMerged)
def merge(world: World, event: FindingsMerged, sender: Sender) -> None:
    finding = world.require(Finding, event.finding)
    into = merge_target(world, world.require(Finding, event.into))
    if into.id == finding.id:
        raise Refused(f"{event.finding} and {event.into} are one finding already")
    if would_be_filed_again(finding, into):
        raise Refused(f"{finding.id} is filed, and would be filed again: merge {into.id} into it instead")
    why = f"merged into {into.id} by {sender.name}"
    call_off_alarms(world, finding, why)
    conclude(world, finding, "merge", why, merged_into=into.id)
    world.note(into, f"took in {finding.id}: {finding.title}")
    into = world.update(into, sightings=into.sightings + finding.sightings)
    if into.state in ("stale", "resolved") and finding.state in UNFILED and not into.ruled_out_as:
        reopen(world, into, f"waiting: it took in {finding.id}", agent=into.agent, severity=into.severity)
    if into.ruled_out_as:
        world.update(into, ruled_out_as=max(into.ruled_out_as, finding.severity, key=level_of))
    worsen(world, into, finding.severity)


@on(FindingSplit)
def split(world: World, event: FindingSplit, sender: Sender) -> None:
    finding = world.update(world.require(Finding, event.finding), is_apart=True)
    if finding.merged_into:
        unmerge(world, finding, f"split from {finding.merged_into} by {sender.name}")
    elif finding.group:
        _ungroup(world, finding, f"split from its group by {sender.name}")
    else:
        raise Refused(f"finding {finding.id} stands alone already: it is neither merged nor in a group")
    hold_or_release(world, finding)


def _ungroup(world: World, finding: Finding, why: str) -> None:
    leave_group(world, finding, keeps_issue=True)
    if finding.state == "grouped":
        world.move(finding, "leave_group", f"waiting: {why}")
    else:
        world.note(finding, why)
