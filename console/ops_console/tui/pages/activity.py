"""The panel of the last day's nudges, orders and challenges."""

from collections.abc import Iterator
from typing import NamedTuple

from rich.text import Text

from ops_bus.formatting import DAY, format_clock
from ops_console.kernel import Row
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.runs.orders import Nudge
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import dim, joined, line_of, toned
from ops_console.tui.drawing.signs import badge, in_words
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.reading.context import PageContext

_LATEST = 50  # Of each kind.


class Activity(NamedTuple):
    """A nudge, an order, a silent stop or a post in a challenge."""

    id: str
    at: float
    agent: str
    line: Text
    link: Row | None


def order_line(sent: InboxMessage) -> Text:
    """Its state comes before its text, so that a narrow panel does not cut it off."""
    state = line_of(f"{in_words(sent.message.kind)} ", badge(sent.state))
    return joined(
        [state, *([dim(sent.reason)] if sent.state == "undelivered" else []), dim(sent.message.text)]
    )


def nudge_line(nudge: Nudge) -> Text:
    """An answer gets no tick, since its words may be that the agent gives up."""
    if nudge.state == "worked" or (nudge.answer and nudge.state != "ignored"):
        return line_of(toned("nudge answered", "info"), f": {nudge.answer}" if nudge.answer else "")
    outcome = line_of(" ", badge(nudge.state)) if nudge.state == "ignored" else ""
    return joined([line_of(toned("nudged", "warn"), outcome), dim(in_words(nudge.cause))])


def recent_activity(context: PageContext) -> list[Activity]:
    """Newest first."""
    return sorted(_activity(context), key=lambda each: each.at)[::-1]


def _activity(context: PageContext) -> Iterator[Activity]:
    record, since = context.record, context.now - DAY
    for nudge in record.rows(Nudge, since=since, newest_first=True, limit=_LATEST):
        if nudge.by == "leg" or nudge.answer:  # Until then, others show as the messages that carried them.
            yield Activity(nudge.id, nudge.at, nudge.agent, nudge_line(nudge), record.get(Run, nudge.run))
    for sent in record.rows(InboxMessage, since=since, newest_first=True, limit=_LATEST):
        if run := record.get(Run, sent.message.run):
            yield Activity(sent.id, sent.at, sent.agent, order_line(sent), run)
    for run in record.rows(Run, state="silent_stop", since=since, newest_first=True, limit=_LATEST):
        if not run.imported:
            line = joined([badge(run.state), dim(run.why)])
            yield Activity(run.id, run.ended_at or run.at, run.agent, line, run)
    for challenge in record.rows(Challenge, newest_first=True, limit=_LATEST):
        for number, remark in enumerate(challenge.thread):
            if remark.at >= since:
                act = f"→ {challenge.author}" if remark.act == "asks" else remark.act
                settled = toned("✓ settled" if remark.act in ("accepts", "concedes") else "", "good")
                line = joined([settled, toned(act, "info"), dim(remark.text or challenge.title)])
                yield Activity(f"{challenge.id}/{number}", remark.at, remark.by, line, challenge)


def activity_panel(context: PageContext, activity: list[Activity]) -> Panel[Activity]:
    columns: list[Column[Activity]] = [
        Column("when", 5, lambda each: each.at, lambda each: dim(format_clock(each.at, context.zone))),
        Column("agent", 12, lambda each: each.agent, snug=True),
        Column("what", 0, lambda each: each.line.plain, lambda each: each.line, wraps=True),
    ]
    empty = "None in 24 hours."
    return Panel("Nudges and challenges", columns, activity, empty=empty, headed=False, counted=False)
