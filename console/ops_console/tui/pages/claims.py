"""The panel of claims, which is below the findings, and the page of one claim."""

from ops_console.rules.challenges.rows import Challenge, Claim, Review, Revision
from ops_console.rules.runs.rows import Run
from ops_console.tui.drawing.lines import dim, joined, line_of, toned
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Column, Panel, prose
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext


def claims_panel(context: PageContext) -> Panel[Claim] | None:
    claims = parts.worst_first(context.record.open(Claim), lambda claim: claim.key)
    columns: list[Column[Claim]] = [
        parts.state_column(12),
        Column("key", 20, lambda claim: claim.key, snug=True),
        Column("value", 12, lambda claim: str(claim.value), tone="bold", snug=True),
        Column("counts", 0, lambda claim: claim.counts),
        Column("method", 20, lambda claim: claim.method, tone="dim", snug=True, needs=100),
        parts.name_column(needs=110),
        parts.age_column(context, "made_at"),
    ]
    return Panel("Claims", columns, claims) if claims else None


def draw_claim(context: PageContext, claim: Claim) -> Bands:
    record = context.record
    about = parts.facts(
        context.width,
        ("counts", claim.counts),
        ("method", claim.method),
        ("from", joined([claim.agent, claim.scope])),
        *(("review", parts.verdict(each, each.reviewer)) for each in record.rows(Review, parent=claim.id)),
        title=f"{claim.key} = {claim.value}",
    )
    revisions = []
    for each in record.rows(Revision, parent=claim.id, newest_first=True, limit=parts.MAX_RELATED):
        stated = joined([toned(str(each.value), "bold"), each.agent, each.counts])
        revisions.append(line_of(dim(f"{context.when(each.at):>6}  "), stated))
    rivals = [other for other in record.rows(Claim, parent=claim.parent) if other.id != claim.id]
    related = [*record.rows(Challenge, parent=claim.id), *rivals, record.get(Run, claim.run)]
    return [
        [parts.details("Claim", claim, about)],
        [parts.related(context, related)],
        [prose("Revisions", revisions)],
    ]
