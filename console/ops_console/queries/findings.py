"""Findings: their order, their groups, their look-alikes, and what is new among them."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil

from ops_bus.formatting import counted
from ops_console.queries.challenges import review_view
from ops_console.queries.nights import open_night
from ops_console.queries.views import View, fields, history_view, iso_time
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.findings.groups import lead_of, size_of
from ops_console.rules.findings.lookalikes import MAX_COMPARED, most_similar
from ops_console.rules.findings.ranking import in_turn
from ops_console.rules.findings.rows import LIVE, QUEUED, Finding, Group, Sighting
from ops_console.rules.notify.rows import Delivery
from ops_console.store.record import Record

_LISTED_FIRST = ("filed", "admitted", "held", "waiting")
_NEWEST_OF_SCOPE = """
    SELECT data FROM rows INDEXED BY rows_resident
    WHERE kind = 'finding' AND resident AND coalesce(json_extract(data, '$.scope'), '') = ?
    ORDER BY at DESC LIMIT ?
"""


def best_first(record: Record, findings: Iterable[Finding]) -> list[Finding]:
    """Those that have a slot, then the queue, then the rest. A group's other findings follow its lead."""
    found = list(findings)
    queue = in_turn(record, (each for each in found if each.state in QUEUED))
    turn = {each.id: number for number, each in enumerate(queue)}
    members: defaultdict[str, list[Finding]] = defaultdict(list)
    for each in sorted((each for each in found if each.state == "grouped"), key=lambda each: each.seniority):
        members[each.group].append(each)

    def order(finding: Finding) -> tuple[object, ...]:
        state = _LISTED_FIRST.index(finding.state) if finding.state in _LISTED_FIRST else len(_LISTED_FIRST)
        return state, -(finding.filed_at or 0), turn.get(finding.id, 0), finding.seniority

    leads = sorted((each for each in found if each.state != "grouped"), key=order)
    listed = [each for lead in leads for each in (lead, *members.pop(lead.group, ()))]
    return listed + [each for of_one_group in members.values() for each in of_one_group]


def whole_of(record: Record, finding: Finding) -> Finding:
    """A merged finding shows as the one that it is a part of."""
    while finding.merged_into:
        finding = record.find(Finding, finding.merged_into)
    return finding


def grouped_under(record: Record, finding: Finding) -> list[Finding]:
    """The findings of its group apart from the lead, oldest first."""
    return list(record.rows(Finding, parent=finding.group)) if finding.group else []


def group_sizes(record: Record) -> dict[str, int]:
    return {group.id: group.size for group in record.rows(Group)}


def similar_to(record: Record, finding: Finding) -> list[Finding]:
    return most_similar(finding, record.select(Finding, _NEWEST_OF_SCOPE, finding.scope, MAX_COMPARED))


def kept_from_a_slot(record: Record) -> set[str]:
    """The ids of the held findings that would have one of tonight's slots if none were held."""
    night = open_night(record)
    slots = max(night.cap - night.filed, 0) if night else 0
    competing = (each for each in record.rows(Finding, state=QUEUED) if not each.is_recurring)
    return {each.id for each in in_turn(record, competing)[:slots] if each.state == "held"}


def news_since(record: Record, moment: float, named: Iterable[str]) -> list[Finding]:
    """What was first seen, came back or turned worse since then, and has not been filed for that.

    A finding is left out if it, or the lead of its group, is `named` elsewhere or is news too.
    """
    recent = [each for each in record.rows(Finding, state=LIVE) if each.change_since(moment)]
    slotted = set(named)
    covered = slotted | {each.id for each in recent}
    leads = {each.group: each for each in recent if each.state == "grouped"}
    leads = {group: lead_of(record, member) for group, member in leads.items()}

    def is_unnamed(finding: Finding) -> bool:
        if finding.state != "grouped":
            return finding.id not in slotted and (finding.filed_at or 0) < (finding.news_at or finding.at)
        lead = leads[finding.group]
        return lead.id not in covered or finding.level > lead.level

    return in_turn(record, filter(is_unnamed, recent))


def backlog_warning(waiting: int, cap: int) -> str:
    """Empty while the next night's slots could take all that waits."""
    if waiting <= cap:
        return ""
    wait = f"{counted(ceil(waiting / cap), 'night')} at {cap} a night" if cap else "that is 0"
    return f"the backlog outgrows the cap: {wait}"


def finding_view(record: Record, finding: Finding) -> View:
    return {
        **fields(finding, "id key scope title severity state sightings agent reason evidence run"),
        "standing": finding.severity,
        **fields(finding, "nights_waited over_cap challenges merged_into"),
        "group": lead_of(record, finding).id if finding.state == "grouped" else None,
        "group_size": size_of(record, finding),
        "first_seen_at": iso_time(finding.at),
        "last_seen_at": iso_time(finding.seen_at),
        "filed_at": iso_time(finding.filed_at),
    }


def similar_view(record: Record, finding: Finding) -> View:
    similar = similar_to(record, finding)
    return {"similar": [each.id for each in similar], "similar_list": list(map(_line, similar))}


def finding_details(record: Record, finding: Finding) -> View:
    return {
        **finding_view(record, finding),
        **similar_view(record, finding),
        "group_list": [_line(each) for each in grouped_under(record, finding) if each.id != finding.id],
        "sighting_list": [
            fields(each, "at agent run evidence") for each in record.rows(Sighting, parent=finding.id)
        ],
        "challenge_list": [
            {**fields(each, "id by state"), "question": each.thread[0].text}
            for each in record.rows(Challenge, parent=finding.id)
        ],
        "deliveries": [
            fields(each, "destination state attempts url reason")
            for each in record.rows(Delivery, parent=finding.id)
        ],
        "reviews": [review_view(each) for each in record.rows(Review, parent=finding.id)],
        "history": history_view(record, finding),
    }


def _line(finding: Finding) -> View:
    return fields(finding, "id state severity title")
