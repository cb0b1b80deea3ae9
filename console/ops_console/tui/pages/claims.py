"""Claims, which are listed below the findings, and the page of one."""

from ops_console.rules.challenges.rows import Challenge, Claim, Review, Revision
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import Fragment, dim, joined, line_of
from ops_console.tui.drawing.signs import sign_of, state_of
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, prose
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext


def claims(context: PageContext) -> Panel[Claim] | None:
    found = sorted(context.record.open(Claim), key=lambda claim: (sign_of(claim).rank, claim.key))
    columns: list[Column[Claim]] = [
        parts.state_column(12),
        Column("key", 20, lambda claim: claim.key, snug=True),
        Column(
            "value",
            12,
            lambda claim: str(claim.value),
            lambda claim: Fragment(str(claim.value), "bold"),
            snug=True,
        ),
        Column("counts", 0, lambda claim: claim.counts),
        Column(
            "method", 20, lambda claim: claim.method, lambda claim: dim(claim.method), snug=True, needs=100
        ),
        parts.agent_column(needs=110),
        parts.age_column(context, "made_at"),
    ]
    return Panel("Claims", columns, found) if found else None


def claim_page(claim: Claim) -> Page:
    return parts.row_page(claim, _draw)


def _draw(context: PageContext, claim: Claim) -> Bands:
    record = context.record
    lines = [
        *parts.paragraph(f"{claim.key} = {claim.value}", context.width, "bold"),
        *parts.facts(
            context.width,
            ("counts", claim.counts),
            ("method", claim.method),
            ("from", joined([claim.agent, claim.scope])),
            *(
                ("review", parts.verdict(each, each.reviewer))
                for each in record.rows(Review, parent=claim.id)
            ),
        ),
    ]
    revisions = [
        line_of(
            dim(f"{context.when(each.at):>6}  "),
            joined([Fragment(str(each.value), "bold"), each.agent, each.counts]),
        )
        for each in record.rows(Revision, parent=claim.id, newest_first=True, limit=parts.MAX_RELATED)
    ]
    rivals = [other for other in record.rows(Claim, parent=claim.parent) if other.id != claim.id]
    return [
        [prose("Claim", lines, note=line_of(dim(f"{claim.id}  "), state_of(claim)), weight=2)],
        [
            parts.related(
                context, [*record.rows(Challenge, parent=claim.id), *rivals, record.get(Run, claim.run)]
            )
        ],
        [prose("Revisions", revisions)],
    ]
