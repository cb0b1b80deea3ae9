"""Nudges, orders and challenges as they happen."""

from collections.abc import Iterator
from typing import NamedTuple

from ops_bus.formatting import DAY, format_clock
from ops_console.kernel import Row
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.runs.nudges import Nudge
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import Fragment, Line, LineLike, dim, joined, line_of, plain
from ops_console.tui.drawing.signs import badge, in_words
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.reading.context import PageContext

_LATEST = 50  # Of each kind.


class Activity(NamedTuple):
    id: str
    at: float
    agent: str
    words: str
    line: Line
    link: Row | None


def order_line(letter: InboxMessage) -> Line:
    """Its fate comes first, so that a narrow panel does not cut it off."""
    message = letter.message
    return joined([line_of(f"{in_words(message.kind)} ", badge(letter.state)), dim(message.text)])


def nudge_line(nudge: Nudge) -> Line:
    outcome = line_of(" ", badge(nudge.state)) if nudge.state in ("worked", "ignored") else []
    return joined([line_of(Fragment("nudged", "warn"), outcome), dim(in_words(nudge.cause))])


def _remark(key: str, at: float, agent: str, line: Line, link: Row | None) -> Activity:
    return Activity(key, at, agent, plain(line), line, link)


def _remarks(context: PageContext) -> Iterator[Activity]:
    record, since = context.record, context.now - DAY
    for nudge in record.rows(Nudge, since=since, newest_first=True, limit=_LATEST):
        if nudge.by == "leg":  # The others show as the letters that carried them.
            yield _remark(nudge.id, nudge.at, nudge.agent, nudge_line(nudge), record.get(Run, nudge.run))
    for letter in record.rows(InboxMessage, since=since, newest_first=True, limit=_LATEST):
        if run := record.get(Run, letter.message.run):
            yield _remark(letter.id, letter.at, letter.agent, order_line(letter), run)
    for run in record.rows(Run, state="silent_stop", since=since, newest_first=True, limit=_LATEST):
        if not run.imported:
            line = joined([badge(run.state), dim(run.reason)])
            yield _remark(run.id, run.ended_at or run.at, run.agent, line, run)
    for challenge in record.rows(Challenge, newest_first=True, limit=_LATEST):
        for number, said in enumerate(challenge.thread):
            if said.at >= since:
                act = f"→ {challenge.author}" if said.act == "asks" else said.act
                line = joined([Fragment(act, "info"), dim(said.text or challenge.title)])
                yield _remark(f"{challenge.id}/{number}", said.at, said.by, line, challenge)


def remarks(context: PageContext) -> list[Activity]:
    """Of the last 24 hours, newest first."""
    return sorted(_remarks(context), key=lambda remark: remark.at)[::-1]


def latest_by_run(said: list[Activity]) -> dict[str, LineLike]:
    return {remark.link.id: remark.line for remark in reversed(said) if isinstance(remark.link, Run)}


def chatter(context: PageContext, said: list[Activity]) -> Panel[Activity]:
    columns: list[Column[Activity]] = [
        Column(
            "when", 5, lambda remark: remark.at, lambda remark: dim(format_clock(remark.at, context.zone))
        ),
        Column("agent", 12, lambda remark: remark.agent, snug=True),
        Column("what", 0, lambda remark: remark.words, lambda remark: remark.line),
    ]
    return Panel(
        "Nudges and challenges", columns, said, empty="None in 24 hours.", headed=False, counted=False
    )
