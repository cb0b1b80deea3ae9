"""A finding as it is filed: with its evidence, sightings and challenges. As JSON this is public."""

from ops_bus.value import Value
from ops_console.rules.challenges.reviews import Review
from ops_console.rules.challenges.threads import Challenge
from ops_console.rules.findings.rows import Finding, Sighting
from ops_console.rules.notify.rows import Delivery, Outgoing
from ops_console.rules.watch.nights import Night
from ops_console.store.record import Record

MAX_SIGHTINGS = 20
MAX_CHALLENGES = 20


class Part(Value, omit_defaults=False):
    pass


class Seen(Part):
    at: float
    agent: str
    run: str
    title: str
    evidence: str


class Said(Part):
    at: float
    by: str
    act: str
    text: str


class Objection(Part):
    id: str
    by: str
    state: str
    thread: list[Said]


class Case(Part):
    delivery_key: str  # The same in every attempt. A finding that reopens gets a new one.
    id: str
    revision: int
    key: str
    scope: str
    title: str
    severity: str
    agent: str
    run: str
    evidence: str
    night: str
    filed_at: float
    sightings: int
    latest_sightings: list[Seen]
    challenges: list[Objection]
    review: str | None  # The state of its cold review. None if none was asked for.
    earlier_urls: list[str]  # Where earlier revisions were filed.


def case_of(record: Record, parcel: Outgoing) -> Case:
    finding = record.find(Finding, parcel.about)
    sightings = record.rows(Sighting, parent=finding.id, newest_first=True, limit=MAX_SIGHTINGS)
    challenges = record.rows(Challenge, parent=finding.id, newest_first=True, limit=MAX_CHALLENGES)
    deliveries = record.rows(Delivery, parent=finding.id)
    review = record.get(Review, Review.id_of(finding.id, parcel.revision))
    return Case(
        delivery_key=parcel.id,
        id=finding.id,
        revision=parcel.revision,
        key=finding.key,
        scope=finding.scope,
        title=finding.title,
        severity=finding.severity,
        agent=finding.agent,
        run=finding.run,
        evidence=finding.evidence,
        night=record.find(Night, parcel.night).date,
        filed_at=parcel.at,
        sightings=finding.sightings,
        latest_sightings=[
            Seen(at=each.at, agent=each.agent, run=each.run, title=each.title, evidence=each.evidence)
            for each in sightings
        ],
        challenges=list(map(_objection, challenges)),
        review=review.state if review else None,
        earlier_urls=[each.url for each in deliveries if each.url and each.parcel != parcel.id],
    )


def _objection(challenge: Challenge) -> Objection:
    thread = [Said(at=each.at, by=each.by, act=each.act, text=each.text) for each in challenge.thread]
    return Objection(id=challenge.id, by=challenge.by, state=challenge.state, thread=thread)
