"""Decides which incidents and challenges are news, and makes one notice of each topic's when it is due."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ops_bus.events.watch import IncidentAcknowledged
from ops_bus.ids import content_id
from ops_console.kernel import Sender, World, on, on_change, when_due
from ops_console.kernel.book import Book
from ops_console.rules.challenges.rows import FOR_OPERATOR, Challenge
from ops_console.rules.diagnosis import DEADLY, DIAGNOSIS
from ops_console.rules.incidents import Incident, kind_named
from ops_console.rules.notify.delivery import after_quiet_hours
from ops_console.rules.notify.rows import Alert, Parcel, Quota, Topic
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night, end_of, has_just_ended, night_of
from ops_console.rules.watch.state import Consequence

MAX_LINES = 10
MAX_LINE = 400
_OPENINGS = {"news": "", "told": "Still: ", "recovered": "Over: "}


class NoticeLine(NamedTuple):
    """One incident or challenge in a notice."""

    id: str
    kind: str
    agent: str
    text: str
    state: str


@on_change(Incident)
def follow_incident(world: World, before: Incident | None, incident: Incident) -> None:
    consequence = world.get(Consequence, incident.id)
    if consequence and not consequence.is_outage:
        _hush(world, incident.id)
    elif incident.state == "open":
        _announce(world, incident, consequence)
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
    if not consequence.is_outage:
        _hush(world, consequence.id)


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


def _announce(world: World, incident: Incident, outage: Consequence | None) -> None:
    known = world.get(Alert, incident.id)
    is_old_news = (known and known.state == "recovered") or _shares_told_limit(world, incident)
    trigger = "tell" if is_old_news else "announce"
    if outage:
        _schedule_notice(world, _alert(world, incident.id, trigger, f"outage {outage.cause}"), outage.reason)
    else:
        topic = kind_named(world.book, incident.kind).topic or incident.kind
        _schedule_notice(world, _alert(world, incident.id, trigger, topic, _series_of(incident)))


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


def _series_of(incident: Incident) -> str:
    """Empty if it stands alone, as each request for a person does."""
    return f"{incident.kind} {incident.agent}" if incident.run and incident.kind != "needs_you" else ""


def _notices_left(world: World, alert: Alert) -> int:
    return world.policy.notify.per_night - max(_sent(world, alert.id), _sent(world, alert.series))


@on(IncidentAcknowledged)
def renew_series(world: World, event: IncidentAcknowledged, sender: Sender) -> None:
    """Trouble after an attempted fix is news again."""
    series = _series_of(world.require(Incident, event.incident))
    if series and (quota := world.get(Quota, series)):
        world.remove(quota)


def _sent(world: World, quota_id: str) -> int:
    """How many notices an alert or a series has had tonight."""
    quota = world.get(Quota, quota_id) if quota_id else None
    return quota.notices if quota and quota.night == _night(world) else 0


def _night(world: World) -> str:
    # By the clock, since a topic's deadline can be handled before that of a night which has ended.
    return night_of(world.now, world.policy.night).isoformat()


@when_due(Topic, calendar=True)
def consider_notice(world: World, topic: Topic) -> None:
    alerts = [alert for alert in world.queue(Alert, topic.id) if _belongs_in_notice(world, alert, topic)]
    lines = [line_of(_subject(world, alert), alert.state) for alert in alerts]
    wakes = any(line.kind in world.policy.notify.wake_for for line in lines)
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


def _belongs_in_notice(world: World, alert: Alert, topic: Topic) -> bool:
    if alert.state == "told":
        is_due = world.now >= (topic.sent_at or 0) + world.policy.notify.repeat_interval
        # The last notice is kept for the recovery.
        return is_due and _notices_left(world, alert) > 1 and _needs_reminder(world, alert)
    is_moot = alert.state == "recovered" and _run_has_died(world, alert)
    return _notices_left(world, alert) > 0 and not is_moot


def _run_has_died(world: World, alert: Alert) -> bool:
    """Trouble that is over because its run has died is no good news."""
    run = world.get(Run, world.require(Incident, alert.id).run)
    return run is not None and not run.is_open and run.state != "done"


def _needs_reminder(world: World, alert: Alert) -> bool:
    """Only harm that continues earns a reminder."""
    incident = world.get(Incident, alert.id)
    if incident is None or (kind := kind_named(world.book, incident.kind)).is_wait or not kind.reminds:
        return False
    run = world.get(Run, incident.run) if incident.run else None
    return run is None or run.is_open


def _send(world: World, topic: Topic, alerts: list[Alert], lines: list[NoticeLine], wakes: bool) -> None:
    for quota in sorted({each for alert in alerts for each in (alert.id, alert.series) if each}):
        world.create(Quota, id=quota, night=_night(world), notices=_sent(world, quota) + 1)
    is_last = any(alert.series and _notices_left(world, alert) <= 0 for alert in alerts)
    title, body = _notice_text(world.book, lines, topic.reason, is_last)
    world.create(
        Parcel,
        id=content_id("p", topic.id, topic.notices),
        kind="notice",
        about=topic.id,
        title=title,
        body=body,
        is_good_news=all(line.state == "recovered" for line in lines),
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


def line_of(subject: Incident | Challenge, state: str = "news") -> NoticeLine:
    if isinstance(subject, Incident):
        return NoticeLine(subject.id, subject.kind, subject.agent, subject.reason, state)
    outcome = f"{subject.author} still defends it" if subject.state == "disputed" else subject.reason
    text = f'challenged "{subject.title[:120]}"; {outcome}: {subject.thread[0].text[:200]}'
    return NoticeLine(subject.id, "challenge", subject.by, text, state)


def tally(book: Book, kinds: Iterable[str] | Mapping[str, int]) -> str:
    """Such as `48 lost, 2 missed runs`. The report counts in the same words."""
    return ", ".join(
        f"{count:,} {kind.replace('_', ' ')}" + ("s" if count > 1 and _is_noun(book, kind) else "")
        for kind, count in Counter(kinds).most_common()
    )


def _is_noun(book: Book, kind: str) -> bool:
    return kind == "challenge" or kind_named(book, kind).is_noun


def _notice_text(book: Book, lines: Sequence[NoticeLine], outage: str, is_last: bool) -> tuple[str, str]:
    """A title, which holds no text of an agent's, and a body."""
    if outage:
        body = f"{outage.capitalize()}. Put down to that: {tally(book, [line.kind for line in lines])}."
        return "ops-console: the watch was interrupted", f"{body}\nSee `ops-console report --night tonight`."
    lines = sorted(lines, key=lambda line: (line.kind != DIAGNOSIS.name, list(_OPENINGS).index(line.state)))
    body_lines = [_format_line(line) for line in lines[:MAX_LINES]]
    if len(lines) > MAX_LINES:
        body_lines.append(f"and {len(lines) - MAX_LINES} more")
    if is_last:
        body_lines.append("No more notices of this tonight, unless you acknowledge it.")
    return f"ops-console: {_headline(book, lines)}", "\n".join(body_lines)


def _headline(book: Book, lines: Sequence[NoticeLine]) -> str:
    leading = [line for line in lines if line.state == lines[0].state]
    first, agents = leading[0], {line.agent for line in leading}
    what = tally(book, [line.kind for line in leading]) if len(leading) > 1 else first.kind.replace("_", " ")
    who = f" ({first.agent})" if len(agents) == 1 and first.agent else ""
    return f"{_OPENINGS[first.state].lower()}{what}{who}"


def _format_line(line: NoticeLine) -> str:
    text = " ".join(line.text[:MAX_LINE].split()) + ("…" if len(line.text) > MAX_LINE else "")
    return f"{_OPENINGS[line.state]}{line.agent + ': ' if line.agent else ''}{text} [{line.id}]"
