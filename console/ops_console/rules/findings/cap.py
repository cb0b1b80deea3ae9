"""Decides which findings are filed: by the cap, and by the operator's word.

Filed plus admitted never exceeds the cap, and the best-ranked findings hold the slots.
"""

from ops_bus.events.findings import FindingDecided, FindingsMerged, FindingSplit
from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import DAY
from ops_console.kernel import Refused, Sender, World, on, on_change
from ops_console.rules.findings.rows import SEVERITIES, UNFILED, Finding
from ops_console.rules.incidents import IncidentKind, clear_incident, find_incident, raise_incident
from ops_console.rules.watch.nights import Night, tonight

CRITICAL_WAITING = IncidentKind("critical_waiting")
_PAST = {"dismiss": "dismissed", "file": "filed", "resolve": "resolved"}


def allot_slots(world: World) -> None:
    """Restore the rule after any change to the findings, the night or the cap."""
    while _move_one(world):
        pass
    _report_waiting_critical(world)


def _file(world: World, finding: Finding, night: Night, why: str) -> None:
    night = world.require(Night, night.id)
    over_cap = night.filed >= night.cap
    why += f", over the cap of {night.cap}" if over_cap else ""
    world.move(finding, "file", why, night=night.id, filed_at=world.now, over_cap=over_cap)
    world.update(night, filed=night.filed + 1)
    world.count("findings_filed")


def _move_one(world: World) -> bool:
    """Displace, admit or file one finding. False if none needs to move."""
    night, cap = tonight(world), world.policy.findings.cap
    best = next(world.queue(Finding, "waiting"), None)
    first = next(world.queue(Finding, "admitted"), None)
    worst = next(world.queue(Finding, "admitted", backwards=True), None)
    free = (cap if night.state == "watched" else 0) - night.filed - world.queue_length(Finding, "admitted")
    if worst and free < 0:
        world.move(worst, "displace", "waiting: its slot is no longer there")
    elif worst and best and best.rank < worst.rank and free == 0:
        world.move(worst, "displace", f"waiting: displaced by {best.id}, which ranks higher")
    elif best and free > 0:
        world.move(best, "admit", f"holds one of tonight's {cap} slots, and is filed when the night ends")
    elif first and first.severity == "critical":
        _file(world, first, night, "filed on admission: critical")
    elif first and world.policy.findings.file_when == "at-once":
        _file(world, first, night, 'filed on admission: file_when is "at-once"')
    else:
        return False
    return True


def _report_waiting_critical(world: World) -> None:
    best, night = next(world.queue(Finding, "waiting critical"), None), tonight(world)
    if best is None:
        clear_incident(world, CRITICAL_WAITING, "cap", "no critical finding is waiting")
        return
    known = find_incident(world, CRITICAL_WAITING, "cap")
    waiting = world.queue_length(Finding, "waiting critical")
    evidence = {"finding": best.id, "title": best.title, "waiting": waiting}
    if night.state != "watched" or (known and known.cleared_at is None and known.evidence == evidence):
        return
    if known and known.state == "acknowledged" and waiting > known.evidence.get("waiting", 0):
        clear_incident(world, CRITICAL_WAITING, "cap", "another critical finding waits, which is news")
    others = f", with {waiting - 1} more" if waiting > 1 else ""
    reason = f'the critical finding "{best.title}" waits{others}: the cap of {night.cap} is used up tonight'
    raise_incident(world, CRITICAL_WAITING, "cap", reason, agent=best.agent, evidence=evidence)


@on_change(Night)
def turn_the_night(world: World, before: Night | None, night: Night) -> None:
    if night.state == "ended":
        for finding in list(world.queue(Finding, "admitted")):
            _file(world, finding, night, f"filed at the end of the night of {night.date}")
    if night.state in ("ended", "missed"):
        passed = max(1, round((tonight(world).ends_at - night.ends_at) / DAY))
        for finding in [*world.queue(Finding, "waiting"), *world.queue(Finding, "held")]:
            world.update(finding, nights_waited=finding.nights_waited + passed)
    allot_slots(world)


@on(PolicyApplied)
def follow_cap(world: World, event: PolicyApplied, sender: Sender) -> None:
    world.update(tonight(world), cap=world.policy.findings.cap)
    allot_slots(world)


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
        _file(world, finding, tonight(world), why)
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
