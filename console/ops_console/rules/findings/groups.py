"""Keeps findings with one cause in a group, whose lead takes one slot and one issue for all."""

from ops_bus.formatting import DAY
from ops_bus.ids import content_id
from ops_console.kernel import World
from ops_console.kernel.memory import Archive
from ops_console.rules.findings.cap import hold_or_release
from ops_console.rules.findings.causes import is_cause, sought_by
from ops_console.rules.findings.rows import QUEUED, Finding, Group
from ops_console.rules.findings.sameness import gist

QUIET_AFTER = 7 * DAY  # A filed finding that nobody has seen for so long takes in no new one.
_GROUPED = "grouped: it has one cause with others, and their lead competes for all"


def lead_of(rows: World | Archive, finding: Finding) -> Finding:
    """The finding itself, unless it is grouped."""
    group = rows.get(Group, finding.group) if finding.state == "grouped" else None
    return (group and rows.get(Finding, group.lead)) or finding


def size_of(rows: World | Archive, finding: Finding) -> int:
    """How many findings its group has. 1 if it stands alone."""
    group = rows.get(Group, finding.group) if finding.group else None
    return group.size if group else 1


def members_of(world: World, finding: Finding) -> list[Finding]:
    """Its whole group, with the lead last: taken out in this order, none becomes the lead on the way."""
    grouped = world.queue(Finding, f"under {finding.group}") if finding.group else ()
    return [*grouped, lead_of(world, finding)]


def join_kin(world: World, finding: Finding) -> None:
    """Put it in a group with the finding that shares a mark, if it stands alone and there is one."""
    finding = world.require(Finding, finding.id)
    is_free = not (finding.is_apart or finding.is_recurring or finding.challenges)
    if finding.state not in QUEUED or not is_free or finding.group:
        return
    if kin := _kin_of(world, finding):
        join(world, finding, kin)


def join(world: World, finding: Finding, kin: Finding) -> None:
    """Put a queued finding that stands alone in the group of `kin`."""
    group = world.get(Group, kin.group) if kin.group else None
    if group is None:
        group = world.create(Group, id=content_id("u", kin.id, world.position), lead=kin.id)
        world.update(kin, group=group.id)
    gravest = gravest_level(world, world.require(Finding, group.lead))
    world.update(group, size=group.size + 1)
    finding = world.move(finding, "follow", _GROUPED, group=group.id)
    follow_change(world, finding, is_worse=finding.level > gravest)


def gravest_level(world: World, finding: Finding) -> int:
    """Of all in its group."""
    first = next(world.queue(Finding, f"under {finding.group}"), finding)
    return max(first.level, lead_of(world, finding).level)


def follow_change(world: World, finding: Finding, *, is_worse: bool) -> None:
    """It is new to its group, or graver than it was. It may now be the lead, or their issue out of date."""
    lead = lead_of(world, finding := world.require(Finding, finding.id))
    if lead.state == "filed":
        _outdate(world, lead, is_worse=is_worse)
    elif finding.seniority < lead.seniority or _may_relieve(finding, lead):
        _take_lead(world, finding, lead)


def relieve_lead(world: World, finding: Finding) -> None:
    """Call it once the finding is challenged."""
    lead = world.require(Finding, finding.id)
    if lead.state == "held" and lead.group:
        members = world.queue(Finding, f"under {lead.group}")
        if other := next((each for each in members if _may_relieve(each, lead)), None):
            _take_lead(world, other, lead)


def same_evidence_as(world: World, finding: Finding) -> list[Finding]:
    """The other wordings of a lead: the same agent's, on evidence that is the same and tells of a cause."""
    if not (finding.group and finding.marks and is_cause(finding.marks[0])) or finding.state == "grouped":
        return []
    own, members = (finding.agent, gist("", finding.evidence)), world.queue(Finding, f"under {finding.group}")
    return [each for each in members if (each.agent, gist("", each.evidence)) == own]


def _may_relieve(member: Finding, lead: Finding) -> bool:
    """A doubt of one agent's word does not hold back another's."""
    is_peer = member.agent != lead.agent and member.level == lead.level
    return lead.state == "held" and is_peer and not member.challenges


def _take_lead(world: World, finding: Finding, lead: Finding) -> None:
    world.move(lead, "follow", _GROUPED)
    world.update(world.require(Group, finding.group), lead=finding.id)
    _compete(world, finding, "waiting: it now leads its group")


def leave_group(world: World, finding: Finding, *, keeps_issue: bool = False) -> None:
    """Call it before the finding's state changes. The others keep the issue, unless it `keeps_issue`."""
    finding = world.require(Finding, finding.id)
    if not finding.group:
        return
    group = world.require(Group, finding.group)
    world.update(group, size=group.size - 1)
    world.update(finding, group="")
    if finding.state == "grouped":
        _outdate(world, world.require(Finding, group.lead))
    elif heir := world.first_in(Finding, f"under {group.id}"):
        world.update(group, lead=heir.id)
        if finding.state == "filed" and not keeps_issue:
            _hand_over(world, finding, heir)
        else:
            _outdate(world, finding)
            _compete(world, heir, f"waiting: it leads its group, which {finding.id} has left")
    if group.size == 2:
        _dissolve(world, world.require(Group, group.id))


def _dissolve(world: World, group: Group) -> None:
    last = world.require(Finding, group.lead)
    world.update(last, group="", reviewed=last.revision if group.has_passed_review else last.reviewed)
    world.remove(group)


def _kin_of(world: World, finding: Finding) -> Finding | None:
    for mark in sought_by(finding.marks or ()):
        newest_first = world.queue(Finding, f"like {mark}", backwards=True)
        kin = next((each for each in newest_first if each.id != finding.id), None)
        if kin and (lead_of(world, kin).state != "filed" or world.now - kin.seen_at < QUIET_AFTER):
            return kin
    return None


def _compete(world: World, finding: Finding, why: str) -> None:
    hold_or_release(world, world.move(finding, "leave_group", why))


def _hand_over(world: World, lead: Finding, heir: Finding) -> None:
    why = f"filed: it takes over its group's issue from {lead.id}"
    filing = {"night": lead.night, "filed_at": lead.filed_at, "over_cap": lead.over_cap}
    outdated = lead.outdated or "changed"
    world.move(
        heir, "inherit", why, inherited=lead.parcel, reviewed=heir.revision, outdated=outdated, **filing
    )
    # With a new revision, any later filing of the old lead has a parcel of its own.
    world.update(lead, revision=lead.revision + 1, inherited="", outdated="", night="", filed_at=None)


def _outdate(world: World, lead: Finding, *, is_worse: bool = False) -> None:
    if lead.state == "filed" and lead.outdated != "worse":
        world.update(lead, outdated="worse" if is_worse else "changed")
