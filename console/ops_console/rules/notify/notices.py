"""Makes one notice of a topic's alerts when it falls due, and sends the report when a night ends."""

from ops_bus.ids import content_id
from ops_console.kernel import World, on_change, when_due
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.incidents import Incident, kind_named
from ops_console.rules.notify.alerts import count_notice, hush, notices_left
from ops_console.rules.notify.delivery import after_quiet_hours
from ops_console.rules.notify.rows import Alert, Parcel, Topic
from ops_console.rules.notify.wording import NoticeLine, line_of, notice_text
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night, end_of, night_of


@when_due(Topic, calendar=True)
def consider_notice(world: World, topic: Topic) -> None:
    alerts = [alert for alert in list(world.queue(Alert, topic.id)) if _has_word(world, alert, topic)]
    lines = [line_of(_subject(world, alert), alert.state) for alert in alerts]
    wakes = any(line.kind in world.policy.notify.wake_for for line in lines)
    if lines and not wakes and (morning := after_quiet_hours(world.now, world.policy)) > world.now:
        world.update(topic, due_at=morning)
        return
    if lines:
        count_notice(world, alerts)
        is_last = any(alert.series and notices_left(world, alert) <= 0 for alert in alerts)
        topic = _send(world, topic, lines, wakes, is_last)
        for alert in alerts:
            holds = alert.state != "recovered"
            world.move_unnoted(alert, "tell" if holds else "hush", is_known=holds, was_sent=True)
    _look_ahead(world, topic)


@on_change(Night)
def send_report(world: World, before: Night | None, night: Night) -> None:
    if night.state in ("ended", "missed") and world.policy.notify.report:
        world.put(Parcel(id=f"report.{night.id}", at=world.now, kind="report", about=night.id))


def _has_word(world: World, alert: Alert, topic: Topic) -> bool:
    if alert.state == "told":
        is_due = world.now >= (topic.sent_at or 0) + world.policy.notify.repeat_interval
        # The last notice is kept for the recovery.
        return is_due and notices_left(world, alert) > 1 and _goes_on(world, alert)
    return notices_left(world, alert) > 0 and not (alert.state == "recovered" and _died(world, alert))


def _died(world: World, alert: Alert) -> bool:
    """Trouble that is over because its run has died is no good news."""
    run = world.get(Run, world.require(Incident, alert.id).run)
    return run is not None and not run.is_open and run.state != "done"


def _goes_on(world: World, alert: Alert) -> bool:
    """Only harm that continues earns a reminder."""
    incident = world.get(Incident, alert.id)
    if incident is None or (kind := kind_named(world.book, incident.kind)).is_wait or not kind.reminds:
        return False
    run = world.get(Run, incident.run) if incident.run else None
    return run is None or run.is_open


def _send(world: World, topic: Topic, lines: list[NoticeLine], wakes: bool, is_last: bool) -> Topic:
    topic = world.update(topic, sent_at=world.now, notices=topic.notices + 1)
    title, body = notice_text(world.book, lines, outage=topic.reason, is_last=is_last)
    world.put(
        Parcel(
            id=content_id("p", topic.id, topic.notices),
            at=world.now,
            kind="notice",
            about=topic.id,
            title=title,
            body=body,
            is_good_news=all(line.state == "recovered" for line in lines),
            wakes=wakes,
        )
    )
    return topic


def _look_ahead(world: World, topic: Topic) -> None:
    rhythm, moments = world.policy.notify, []
    next_night = end_of(night_of(world.now, world.policy.night), world.policy.night) + rhythm.group_wait
    for alert in list(world.queue(Alert, topic.id)):
        if alert.state == "recovered":  # It was passed over, and tomorrow it is stale.
            hush(world, alert.id)
        elif alert.state == "news":
            moments.append(next_night)
        elif _goes_on(world, alert):
            reminder = (topic.sent_at or 0) + rhythm.repeat_interval
            moments.append(reminder if reminder > world.now else next_night)
    world.update(topic, due_at=min(moments, default=None))


def _subject(world: World, alert: Alert) -> Incident | Challenge:
    return world.get(Incident, alert.id) or world.require(Challenge, alert.id)
