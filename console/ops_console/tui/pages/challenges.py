"""The Challenges view, and one challenge as a thread."""

from collections.abc import Iterator

from ops_bus.formatting import format_duration
from ops_console.rules.challenges.rows import FOR_OPERATOR, Challenge, Claim
from ops_console.rules.findings.rows import Finding, Statement
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import Fragment, Line, dim, line_of
from ops_console.tui.drawing.signs import sign_of, state_of
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, prose
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext

_READABLE = 100


def challenges_view(context: PageContext) -> Bands:
    first = sorted(context.record.open(Challenge), key=lambda challenge: sign_of(challenge).rank)
    columns: list[Column[Challenge]] = [
        parts.state_column(12),
        parts.agent_column("by", "by"),
        parts.agent_column("author", "author", needs=100),
        Column("about", 0, lambda challenge: challenge.title),
        Column("latest", 0, lambda challenge: challenge.reason, lambda challenge: dim(challenge.reason)),
        parts.age_column(context),
        parts.id_column(),
    ]
    challenges = parts.first_then_rest(context, Challenge, first)
    empty = "No agent has challenged another. On a finding, c raises a challenge."
    return [[Panel("Challenges", columns, challenges, empty=empty)]]


def challenge_page(challenge: Challenge) -> Page:
    return parts.row_page(challenge, _draw)


def _draw(context: PageContext, challenge: Challenge) -> Bands:
    target = context.record.get(Finding, challenge.target) or context.record.get(Claim, challenge.target)
    note = line_of(dim(f"{challenge.id}  "), state_of(challenge))
    return [
        [prose("Thread", _thread(context, challenge, target), note=note, weight=2)],
        [parts.related(context, [target, context.record.get(Run, target.run) if target else None])],
    ]


def _thread(context: PageContext, challenge: Challenge, target: Statement | None) -> Iterator[Line]:
    width = min(context.width, _READABLE)

    def post(by: str, act: str, at: float, text: str) -> Iterator[Line]:
        tone = {challenge.author: "accent", challenge.by: "info"}.get(by, "warn")
        edge = Fragment("    ┃ " if by == challenge.by else "┃ ", tone)
        yield line_of(edge, Fragment(by, f"{tone} bold"), f" {act}", dim(f"  {context.when(at)}"))
        yield from parts.paragraph(text, width, indent=edge) if text else ()
        yield []

    stated = f"{challenge.title}\n{target.evidence if target else ''}"
    yield from post(challenge.author, "reports", target.at if target else challenge.at, stated)
    for remark in challenge.thread:
        yield from post(remark.by, remark.act, remark.at, remark.text)
    yield from parts.paragraph(_standing(context, challenge), width, sign_of(challenge).tone)


def _standing(context: PageContext, challenge: Challenge) -> str:
    if challenge.state in FOR_OPERATOR:
        return f"Yours to rule on: {challenge.reason}."
    if challenge.due is not None:
        awaited = challenge.author if challenge.state == "open" else challenge.by
        left = challenge.due - context.record.clock().watch
        return f"Waiting for {awaited}, who has {format_duration(left)} left."
    return f"Settled: {challenge.reason}."
