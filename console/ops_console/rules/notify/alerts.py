"""Decides which incidents and challenges are news, under which topic, and how often in a night."""

from typing import Any

from ops_bus.events.watch import IncidentAcknowledged
from ops_console.kernel import Sender, World, on, on_change
from ops_console.rules.challenges.rows import FOR_OPERATOR, Challenge
from ops_console.rules.diagnosis import DEADLY, DIAGNOSIS
from ops_console.rules.incidents import Incident, kind_named
from ops_console.rules.notify.rows import Alert, Quota, Topic
from ops_console.rules.watch.nights import night_of
from ops_console.rules.watch.outages import Consequence


@on_change(Incident)
def follow_incident(world: World, before: Incident | None, incident: Incident) -> None:
    consequence = world.get(Consequence, incident.id)
    if consequence and not consequence.is_outage:
        hush(world, incident.id)
    elif incident.state == "open":
        _announce(world, incident, consequence)
    elif incident.state == "cleared" and (alert := world.get(Alert, incident.id)):
        is_wait = kind_named(world.book, incident.kind).is_wait
        if alert.is_open and alert.is_known and not is_wait and not consequence:
            _wake_topic(world, world.move_unnoted(alert, "recover"))
        else:
            world.move_unnoted(alert, "hush", is_known=False)
    else:
        hush(world, incident.id)


@on_change(Consequence)
def leave_to_diagnosis(world: World, before: Consequence | None, consequence: Consequence) -> None:
    if not consequence.is_outage:
        hush(world, consequence.id)


@on_change(Incident)
def outlive_diagnosis(world: World, before: Incident | None, diagnosis: Incident) -> None:
    """A diagnosis that is taken back must not take with it the news of the deaths that stand."""
    if (diagnosis.kind, diagnosis.state) != (DIAGNOSIS.name, "cleared"):
        return
    for incident in world.open(Incident):
        alert = world.get(Alert, incident.id)
        is_member = incident.run in diagnosis.evidence["runs"] and incident.kind in DEADLY
        if is_member and incident.state == "open" and not (alert and alert.was_sent):
            follow_incident(world, None, incident)


@on_change(Challenge)
def follow_challenge(world: World, before: Challenge | None, challenge: Challenge) -> None:
    if challenge.state in FOR_OPERATOR:
        _wake_topic(world, _put(world, challenge.id, "announce", topic="challenge"))
    else:
        hush(world, challenge.id)


def _announce(world: World, incident: Incident, outage: Consequence | None) -> None:
    topic = _topic_of(world, incident, outage)
    known = world.get(Alert, incident.id)
    is_old_news = (known and known.state == "recovered") or _shares_told_limit(world, incident)
    series = "" if outage else series_of(incident)
    alert = _put(world, incident.id, "tell" if is_old_news else "announce", topic=topic, series=series)
    _wake_topic(world, alert, outage.reason if outage else "")


def _topic_of(world: World, incident: Incident, outage: Consequence | None) -> str:
    if outage:
        return f"outage {outage.cause}"
    return kind_named(world.book, incident.kind).topic or incident.kind


def _shares_told_limit(world: World, incident: Incident) -> bool:
    """Legs reach one usage limit minutes apart, and only the first is news."""
    if incident.kind not in ("rate_limited", "idle_after_reset"):
        return False
    told = (world.require(Incident, alert.id) for alert in world.queue(Alert, f"told {incident.kind}"))
    return any(other.reason == incident.reason for other in told)


def _put(world: World, alert_id: str, trigger: str, *, topic: str, **changes: Any) -> Alert:
    alert = world.ensure(Alert(id=alert_id, at=world.now, topic=topic))
    return world.move_unnoted(alert, trigger, topic=topic, **changes)


def hush(world: World, alert_id: str) -> None:
    if (alert := world.get(Alert, alert_id)) and alert.is_open:
        world.move_unnoted(alert, "hush", is_known=False)


def _wake_topic(world: World, alert: Alert, outage: str = "") -> None:
    rhythm = world.policy.notify
    topic = world.ensure(Topic(id=alert.topic, at=world.now, reason=outage))
    due_at = world.now + rhythm.group_wait
    if topic.sent_at is not None:
        due_at = max(due_at, topic.sent_at + rhythm.group_interval)
    world.update(topic, due_at=min(due_at, topic.due_at or due_at))


def series_of(incident: Incident) -> str:
    """Empty if it stands alone, as each request for a person does."""
    return f"{incident.kind} {incident.agent}" if incident.run and incident.kind != "needs_you" else ""


def notices_left(world: World, alert: Alert) -> int:
    return world.policy.notify.per_night - max(_used(world, alert.id), _used(world, alert.series))


def count_notice(world: World, alerts: list[Alert]) -> None:
    for quota in sorted({each for alert in alerts for each in (alert.id, alert.series) if each}):
        world.put(Quota(id=quota, at=world.now, night=_night(world), notices=_used(world, quota) + 1))


@on(IncidentAcknowledged)
def renew_series(world: World, event: IncidentAcknowledged, sender: Sender) -> None:
    """Trouble after an attempted fix is news again."""
    series = series_of(world.require(Incident, event.incident))
    if series and (quota := world.get(Quota, series)):
        world.remove(quota)


def _used(world: World, quota_id: str) -> int:
    quota = world.get(Quota, quota_id) if quota_id else None
    return quota.notices if quota and quota.night == _night(world) else 0


def _night(world: World) -> str:
    # By the clock, since a topic's deadline can be handled before that of a night which has ended.
    return night_of(world.now, world.policy.night).isoformat()
