"""The Challenges view, and the page of one challenge as a thread."""

from collections.abc import Iterator

from rich.text import TextType

from ops_bus.formatting import format_duration
from ops_console.queries.challenges import target_of
from ops_console.rules.challenges.rows import FOR_OPERATOR, Challenge
from ops_console.rules.findings.rows import Statement
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import dim, line_of, toned, wrapped
from ops_console.tui.drawing.signs import sign_of
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages import parts
from ops_console.tui.pages.needs import others_on_its_line
from ops_console.tui.reading.context import PageContext

_READABLE = 100


def challenges_view(context: PageContext) -> Bands:
    first = parts.worst_first(context.record.open(Challenge))
    columns: list[Column[Challenge]] = [
        parts.state_column(12),
        parts.name_column("by"),
        parts.name_column("author", needs=100),
        Column("objection", 0, lambda challenge: challenge.thread[0].text),
        Column("about", context.width // 5, lambda challenge: challenge.title, tone="dim", snug=True),
        Column("latest", 30, lambda challenge: challenge.reason, tone="dim", snug=True, needs=130),
        parts.age_column(context),
        parts.id_column(160),
    ]
    challenges = parts.first_then_rest(context, Challenge, first)
    empty = "No agent has challenged another. On a finding, c raises a challenge."
    return [[Panel("Challenges", columns, challenges, empty=empty)]]


def draw_challenge(context: PageContext, challenge: Challenge) -> Bands:
    target = target_of(context.record, challenge)
    run = context.record.get(Run, target.run) if target else None
    return [
        [parts.details("Thread", challenge, _thread(context, challenge, target))],
        [parts.related(context, [target, run, *others_on_its_line(context, challenge)])],
    ]


def _thread(context: PageContext, challenge: Challenge, target: Statement | None) -> Iterator[TextType]:
    width = min(context.width, _READABLE)

    def post(by: str, act: str, at: float, text: str) -> Iterator[TextType]:
        tone = {challenge.author: "accent", challenge.by: "info"}.get(by, "warn")
        edge = toned("    ┃ " if by == challenge.by else "┃ ", tone)
        yield line_of(edge, toned(by, f"{tone} bold"), f" {act}", dim(f"  {context.when(at)}"))
        if text:
            yield from (line_of(edge, part) for part in wrapped(text, width - len(edge)))
        yield ""

    stated = f"{challenge.title}\n{target.evidence if target else ''}"
    yield from post(challenge.author, "reports", target.at if target else challenge.at, stated)
    for remark in challenge.thread:
        yield from post(remark.by, remark.act, remark.at, remark.text)
    yield from parts.paragraph(_next_step(context, challenge), width, sign_of(challenge).tone)


def _next_step(context: PageContext, challenge: Challenge) -> str:
    if challenge.state in FOR_OPERATOR:
        late = f" A late answer from {challenge.awaited} still counts." if challenge.awaited else ""
        return f"Yours to rule on: {challenge.reason}.{late}"
    if challenge.due is not None:
        left = challenge.due - context.record.clock().watch
        return f"Waiting for {challenge.awaited}, who has {format_duration(left)} left."
    return f"Settled: {challenge.reason}."
