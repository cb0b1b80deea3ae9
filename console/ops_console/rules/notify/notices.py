"""Decides which incidents and challenges are news, and makes one notice of each topic's when it is due."""

from ops_bus.ids import content_id
from ops_console.kernel import World, on_change, when_due
from ops_console.rules.challenges.rows import FOR_OPERATOR, Challenge
from ops_console.rules.diagnosis import DEADLY, DIAGNOSIS
from ops_console.rules.incidents import Incident, job_of, kind_named
from ops_console.rules.notify.delivery import after_quiet_hours
from ops_console.rules.notify.quotas import count_notice, last_word_on, notices_left
from ops_console.rules.notify.rows import Alert, Parcel, Topic
from ops_console.rules.notify.wording import NoticeLine, notice_lines, notice_text
from ops_console.rules.runs.endings import DEATHS
from ops_console.rules.runs.recoveries import failures_of, mended_by
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night, end_of, has_just_ended, night_of
from ops_console.rules.watch.state import Consequence


@on_change(Incident)
def follow_incident(world: World, before: Incident | None, incident: Incident) -> None:
    consequence = world.get(Consequence, incident.id)
    if consequence and _is_told_by_diagnosis(world, consequence):
        _hush(world, incident.id)
    elif incident.state == "open":
        outage = consequence if consequence and consequence.is_outage else None
        _announce(world, incident, outage, was_seen=before is not None and before.state == "acknowledged")
    elif incident.state == "cleared" and (alert := world.get(Alert, incident.id)):
        is_wait = kind_named(world.book, incident.kind).is_wait
        if alert.is_open and alert.is_known and not is_wait and not consequence:
            _schedule_notice(world, world.move_unnoted(alert, "recover"))
        else:
            world.move_unnoted(alert, "hush", is_known=False)
    else:
        _hush(world, incident.id)


@on_change(Consequence)
def leave_to_diagnosis(world: World, before: Consequence | None, consequence: Consequence) -> None:
    if _is_told_by_diagnosis(world, consequence):
        _hush(world, consequence.id)


def _is_told_by_diagnosis(world: World, consequence: Consequence) -> bool:
    """Not if that is held back, if it names another agent, or if the job has since been said to work."""
    diagnosis = None if consequence.is_outage else world.get(Incident, consequence.cause)
    if diagnosis is None or diagnosis.silenced_until > world.now:
        return False
    incident = world.require(Incident, consequence.id)
    said = last_word_on(world, incident)
    return said == "failing" if said else incident.agent == diagnosis.agent


@on_change(Run, to=["done"])
def tell_recovery(world: World, before: Run | None, run: Run) -> None:
    """One notice, if a failure was told. It stands for any more of the same cause that were yet to be."""
    mended = [each for each in mended_by(world, run) if each.state == "open"]
    if not mended or last_word_on(world, mended[-1]) != "failing":
        return
    alerts = [(each, world.get(Alert, each.id)) for each in mended]
    told = [each for each, alert in alerts if alert is None or alert.was_sent or not alert.is_open] or mended
    series = {each.series for each in told}
    for incident in (each for each in mended if each.series in series):
        _hush(world, incident.id)
    alert = _alert(world, told[-1].id, "tell", DEATHS, told[-1].series)
    _schedule_notice(world, world.move_unnoted(alert, "recover"))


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
        _schedule_notice(world, _alert(world, challenge.id, "announce", "challenge"))
    else:
        _hush(world, challenge.id)


def _announce(world: World, incident: Incident, outage: Consequence | None, *, was_seen: bool) -> None:
    known = world.get(Alert, incident.id)
    is_old_news = was_seen or (known and known.state == "recovered") or _shares_told_limit(world, incident)
    trigger = "tell" if is_old_news else "announce"
    if outage:
        _schedule_notice(world, _alert(world, incident.id, trigger, f"outage {outage.cause}"), outage.reason)
    else:
        topic = kind_named(world.book, incident.kind).topic or incident.kind
        _schedule_notice(world, _alert(world, incident.id, trigger, topic, incident.series))


def _shares_told_limit(world: World, incident: Incident) -> bool:
    """Legs reach one usage limit minutes apart, and only the first is news."""
    if incident.kind not in ("rate_limited", "idle_after_reset"):
        return False
    told = (world.require(Incident, alert.id) for alert in world.queue(Alert, f"told {incident.kind}"))
    return any(other.reason == incident.reason for other in told)


def _alert(world: World, alert_id: str, trigger: str, topic: str, series: str = "") -> Alert:
    alert = world.get(Alert, alert_id) or world.create(Alert, id=alert_id, topic=topic)
    return world.move_unnoted(alert, trigger, topic=topic, series=series)


def _hush(world: World, alert_id: str) -> None:
    if (alert := world.get(Alert, alert_id)) and alert.is_open:
        world.move_unnoted(alert, "hush", is_known=False)


def _schedule_notice(world: World, alert: Alert, outage: str = "") -> None:
    policy = world.policy.notify
    topic = world.get(Topic, alert.topic) or world.create(Topic, id=alert.topic, reason=outage)
    due_at = world.now + policy.group_wait
    if topic.sent_at is not None and topic.sent_at <= world.now:  # Later: the clock was wrong.
        due_at = max(due_at, topic.sent_at + policy.group_interval)
    world.update(topic, due_at=min(due_at, topic.due_at or due_at))


@when_due(Topic, calendar=True)
def consider_notice(world: World, topic: Topic) -> None:
    alerts = _alerts_for_notice(world, topic)
    subjects = [(_subject(world, alert), alert.state) for alert in alerts]
    lines = notice_lines(world.book, subjects, world.policy.night.zone)
    wakes = any(kind in world.policy.notify.wake_for for line in lines for kind in line.kinds)
    if lines and not wakes and (morning := after_quiet_hours(world.now, world.policy)) > world.now:
        world.update(topic, due_at=morning)
        return
    if lines:
        topic = world.update(topic, sent_at=world.now, notices=topic.notices + 1)
        _send(world, topic, alerts, lines, wakes)
    _schedule_next(world, topic)


@on_change(Night)
def send_report(world: World, before: Night | None, night: Night) -> None:
    if has_just_ended(before, night) and world.policy.notify.report:
        world.create(Parcel, id=f"report.{night.id}", kind="report", about=night.id)


def _alerts_for_notice(world: World, topic: Topic) -> list[Alert]:
    """Good news of a cause brings along its failures that the quota held back, lest it sound over."""
    waiting = list(world.queue(Alert, topic.id))
    due = {alert.id: alert for alert in waiting if _belongs_in_notice(world, alert, topic)}
    eased = {alert.series for alert in due.values() if alert.state == "recovered" and alert.series}
    return [each for each in waiting if each.id in due or (each.state == "news" and each.series in eased)]


def _belongs_in_notice(world: World, alert: Alert, topic: Topic) -> bool:
    if alert.state == "told":
        is_due = world.now >= (topic.sent_at or 0) + world.policy.notify.repeat_interval
        # The last notice is kept for the recovery.
        return is_due and notices_left(world, alert) > 1 and _needs_reminder(world, alert)
    is_moot = alert.state == "recovered" and _is_no_good_news(world, world.require(Incident, alert.id))
    return notices_left(world, alert) > 0 and not is_moot


def _is_no_good_news(world: World, incident: Incident) -> bool:
    """Another failure of the job stands, or the trouble is over only because its run has died."""
    if incident.recovered_at:
        return bool(failures_of(world, job_of(incident)))
    run = world.get(Run, incident.run)
    return run is not None and not run.is_open and run.state != "done"


def _needs_reminder(world: World, alert: Alert) -> bool:
    """Only harm that continues earns a reminder."""
    incident = world.get(Incident, alert.id)
    if incident is None or (kind := kind_named(world.book, incident.kind)).is_wait or not kind.reminds:
        return False
    run = world.get(Run, incident.run) if incident.run else None
    return run is None or run.is_open


def _send(world: World, topic: Topic, alerts: list[Alert], lines: list[NoticeLine], wakes: bool) -> None:
    count_notice(world, alerts)
    again = (each for each in alerts if each.state == "news" and each.series)
    is_last = any(notices_left(world, alert) <= 0 for alert in again)
    title, body = notice_text(world.book, lines, topic.reason, is_last)
    world.create(
        Parcel,
        id=content_id("p", topic.id, topic.notices),
        kind="notice",
        about=topic.id,
        title=title,
        body=body,
        is_good_news=all(alert.state == "recovered" for alert in alerts),
        wakes=wakes,
    )
    for alert in alerts:
        holds = alert.state != "recovered"
        world.move_unnoted(alert, "tell" if holds else "hush", is_known=holds, was_sent=True)


def _schedule_next(world: World, topic: Topic) -> None:
    policy, moments = world.policy.notify, []
    next_night = end_of(night_of(world.now, world.policy.night), world.policy.night) + policy.group_wait
    for alert in list(world.queue(Alert, topic.id)):
        if alert.state == "recovered":  # It was passed over, and tomorrow it is stale.
            _hush(world, alert.id)
        elif alert.state == "news":
            moments.append(next_night)
        elif _needs_reminder(world, alert):
            reminder = (topic.sent_at or 0) + policy.repeat_interval
            moments.append(reminder if reminder > world.now else next_night)
    world.update(topic, due_at=min(moments, default=None))


def _subject(world: World, alert: Alert) -> Incident | Challenge:
    return world.get(Incident, alert.id) or world.require(Challenge, alert.id)
