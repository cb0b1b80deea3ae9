"""The deliveries that have a GitHub issue."""

import json
from collections.abc import Iterable

from ops_console.queries.findings import grouped_under, whole_of
from ops_console.rules.findings.groups import lead_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.notify.rows import GITHUB, Delivery
from ops_console.store.record import Record

_WITH_ISSUE = "SELECT data FROM rows WHERE kind = 'delivery' AND json_extract(data, '$.issue')"


def has_issues(record: Record) -> bool:
    return any(record.select(Delivery, f"{_WITH_ISSUE} IS NOT NULL LIMIT 1"))


def deliveries_with(record: Record, issue_ids: Iterable[int]) -> list[Delivery]:
    """Not by the key in the issue's body, which anyone may edit."""
    if not (ids := list(issue_ids)):
        return []
    return list(
        record.select(Delivery, f"{_WITH_ISSUE} IN (SELECT value FROM json_each(?))", json.dumps(ids))
    )


def other_issues(record: Record, delivery: Delivery) -> list[Delivery]:
    """Those that the finding has had before, and those of the others in its group."""
    finding = record.find(Finding, delivery.about)
    returned = [each for each in grouped_under(record, finding) if each.revision > 1]
    deliveries = (one for each in (finding, *returned) for one in record.rows(Delivery, parent=each.id))
    return [each for each in deliveries if each.issue is not None and each.id != delivery.id]


def current_link(record: Record, finding_id: str) -> str:
    """The address of the issue that now stands for the finding, through merges and groups. May be empty."""
    finding = whole_of(record, record.find(Finding, finding_id))
    delivery = record.get(Delivery, Delivery.id_of(lead_of(record, finding).parcel, GITHUB))
    return delivery.url if delivery else ""
