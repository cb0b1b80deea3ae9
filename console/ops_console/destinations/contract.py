"""What a destination is given to file, and what it returns or raises."""

from typing import NamedTuple

import msgspec

from ops_agents.intake import excerpt
from ops_bus.value import Value
from ops_console.queries.challenges import review_state
from ops_console.queries.findings import grouped_under
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.notify.rows import Delivery, Parcel
from ops_console.rules.watch.nights import Night
from ops_console.store.record import Record
from ops_console.text import one_line

MAX_SIGHTINGS = 20
MAX_CHALLENGES = 20
MAX_GROUP = 40


class _Sighting(Value):
    at: float
    agent: str
    run: str
    title: str
    evidence: str


class _Remark(Value):
    at: float
    by: str
    act: str
    text: str


class _Member(Value):
    id: str
    key: str
    title: str
    severity: str
    agent: str


class FiledChallenge(Value):
    """A challenge to the finding, with its thread."""

    id: str
    by: str
    state: str
    thread: list[_Remark]


class FiledFinding(Value, omit_defaults=False):
    """A finding as it is filed, with its evidence, sightings and challenges. As JSON this is public."""

    delivery_key: str  # The same in every attempt and update. A finding that reopens gets a new one.
    update: int  # 0 at first, and higher each time that it is sent again.
    id: str
    revision: int
    key: str
    scope: str
    title: str
    severity: str  # The gravest in its group.
    agent: str
    run: str
    evidence: str
    night: str
    filed_at: float
    sightings: int
    latest_sightings: list[_Sighting]
    challenges: list[FiledChallenge]
    review: str | None  # The state of its cold review. None if none was asked for.
    earlier_urls: list[str]  # Where earlier revisions were filed.
    group: list[_Member]  # The others with the same cause, the gravest first.
    group_size: int  # With the finding itself, and those for which `group` has no room.


def filed_finding(record: Record, parcel: Parcel, update: int = 0) -> FiledFinding:
    finding = record.find(Finding, parcel.about)
    sightings = record.rows(Sighting, parent=finding.id, newest_first=True, limit=MAX_SIGHTINGS)
    challenges = record.rows(Challenge, parent=finding.id, newest_first=True, limit=MAX_CHALLENGES)
    deliveries = record.rows(Delivery, parent=finding.id)
    others = sorted(grouped_under(record, finding), key=lambda each: each.seniority)
    return FiledFinding(
        delivery_key=parcel.id,
        update=update,
        id=finding.id,
        revision=parcel.revision,
        key=finding.key,
        scope=finding.scope,
        title=finding.title,
        severity=max((finding, *others[:1]), key=lambda each: each.level).severity,
        agent=finding.agent,
        run=finding.run,
        evidence=finding.evidence,
        night=record.find(Night, parcel.night).date,
        filed_at=parcel.at,
        sightings=finding.sightings,
        latest_sightings=msgspec.convert(list(sightings), list[_Sighting], from_attributes=True),
        challenges=msgspec.convert(list(challenges), list[FiledChallenge], from_attributes=True),
        review=review_state(record, finding.id, parcel.revision),
        earlier_urls=[each.url for each in deliveries if each.url and each.parcel != parcel.id],
        group=msgspec.convert(others[:MAX_GROUP], list[_Member], from_attributes=True),
        group_size=len(others) + 1,
    )


class DeliveryReceipt(NamedTuple):
    """Where a delivery can now be found, if the destination says so."""

    url: str = ""


class Undelivered(Exception):
    """An attempt failed. Its message goes on the bus, so it must hold no address or secret."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(one_line(excerpt(cause, 300)))
        self.wait = min(max(wait, 0), 86400)  # Seconds for which the destination asks to be left alone.


class Overtaken(Exception):
    """The delivery is no longer this attempt's to make: another service leads, or it was cancelled."""
