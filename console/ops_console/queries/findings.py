"""Findings, with their sightings, challenges, deliveries and reviews."""

from ops_console.queries.challenges import review_view
from ops_console.queries.views import View, fields, history_view, iso_time
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.notify.rows import Delivery
from ops_console.store.record import Record

_LISTED_FIRST = ("filed", "admitted", "held", "waiting")


def state_order(finding: Finding) -> int:
    """A sort key: the findings that hold a slot, then the queue, then the rest."""
    return _LISTED_FIRST.index(finding.state) if finding.state in _LISTED_FIRST else len(_LISTED_FIRST)


def finding_view(finding: Finding) -> View:
    return {
        **fields(finding, "id key scope title severity state sightings agent reason evidence run"),
        **fields(finding, "standing nights_waited over_cap challenges merged_into"),
        "first_seen_at": iso_time(finding.at),
        "last_seen_at": iso_time(finding.seen_at),
        "filed_at": iso_time(finding.filed_at),
    }


def finding_details(record: Record, finding: Finding) -> View:
    return {
        **finding_view(finding),
        "sighting_list": [
            {"at": iso_time(each.at), **fields(each, "agent run evidence")}
            for each in record.rows(Sighting, parent=finding.id)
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
