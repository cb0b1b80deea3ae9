"""Makes one notice of a topic's alerts when it falls due, and sends the report when a night ends."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ops_bus.ids import content_id
from ops_console.kernel import World, on_change, when_due
from ops_console.kernel.book import Book
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.diagnosis import DIAGNOSIS
from ops_console.rules.incidents import Incident, kind_named
from ops_console.rules.notify.alerts import count_notice, hush, notices_left
from ops_console.rules.notify.delivery import after_quiet_hours
from ops_console.rules.notify.rows import Alert, Parcel, Topic
from ops_console.rules.runs.rows import Run
from ops_console.rules.watch.nights import Night, end_of, night_of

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


def line_of(subject: Incident | Challenge, state: str = "news") -> NoticeLine:
    if isinstance(subject, Incident):
        return NoticeLine(subject.id, subject.kind, subject.agent, subject.reason, state)
    outcome = f"{subject.author} still defends it" if subject.state == "disputed" else subject.reason
    text = f'challenged "{subject.title[:200]}"; {outcome}'
    return NoticeLine(subject.id, "challenge", subject.by, text, state)


def tally(book: Book, kinds: Iterable[str] | Mapping[str, int]) -> str:
    """Such as `48 lost, 2 missed runs`. The report counts in the same words."""
    return ", ".join(
        f"{count:,} {kind.replace('_', ' ')}" + ("s" if count > 1 and _is_noun(book, kind) else "")
        for kind, count in Counter(kinds).most_common()
    )


def _is_noun(book: Book, kind: str) -> bool:
    return kind == "challenge" or kind_named(book, kind).is_noun


def notice_text(
    book: Book, lines: Sequence[NoticeLine], *, outage: str = "", is_last: bool = False
) -> tuple[str, str]:
    """A title, which holds no text of an agent's, and a body."""
    if outage:
        body = f"{outage.capitalize()}. Put down to that: {tally(book, [line.kind for line in lines])}."
        return "ops-console: the watch was interrupted", f"{body}\nSee `ops-console report --night tonight`."
    lines = sorted(lines, key=lambda line: (line.kind != DIAGNOSIS.name, list(_OPENINGS).index(line.state)))
    body_lines = [_spelt(line) for line in lines[:MAX_LINES]]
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


def _spelt(line: NoticeLine) -> str:
    text = " ".join(line.text[:MAX_LINE].split()) + ("…" if len(line.text) > MAX_LINE else "")
    return f"{_OPENINGS[line.state]}{line.agent + ': ' if line.agent else ''}{text} [{line.id}]"
