"""The "Needs you" panel: what waits for the operator, a line for each cause."""

from typing import NamedTuple

from ops_bus.formatting import counted
from ops_console.kernel import Row
from ops_console.queries.needs import needs_you
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.incidents import Incident
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.drawing.signs import glyph
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext

_KIND_RANKS = {
    "diagnosis": 0,
    "critical_finding": 0,
    "critical_waiting": 0,
    "needs_you": 0,
    "rate_limited": 2,
}


class NeedRow(NamedTuple):
    """A `Need` with the rows that it names."""

    id: str
    at: float
    agent: str
    text: str
    is_over: bool
    link: Row
    covers: list[Row]  # The incidents or challenges that it stands for.


def kind_rank(kind: str) -> int:
    """A sort key for kinds of incident, the worst first."""
    return _KIND_RANKS.get(kind, 1)


def need_rows(context: PageContext) -> list[NeedRow]:
    def load() -> list[NeedRow]:
        record = context.record
        rows: dict[str, Row] = {row.id: row for row in (*record.open(Incident), *record.open(Challenge))}
        found = []
        for need in sorted(needs_you(record), key=lambda need: (need.is_over, kind_rank(need.kind))):
            covers = [rows[each] for each in (*need.incidents, *need.challenges)]
            found.append(
                NeedRow(need.id, need.at, need.agent, need.text, need.is_over, rows[need.id], covers)
            )
        return found

    return context.cached("needs", load)


def others_on_its_line(context: PageContext, row: Row) -> list[Row]:
    """The other rows that its line under "Needs you" stands for."""
    lines = (need.covers for need in need_rows(context) if any(each.id == row.id for each in need.covers))
    return [other for covers in lines for other in covers if other.id != row.id]


def needs_panel(context: PageContext) -> Panel[NeedRow]:
    columns: list[Column[NeedRow]] = [
        Column("", 1, lambda need: need.link.state, lambda need: glyph(need.link)),
        parts.name_column(),
        Column(
            "what",
            0,
            lambda need: need.text,
            lambda need: line_of(dim("now over: " * need.is_over), need.text),
        ),
        parts.age_column(context),
    ]
    needs, empty = need_rows(context), line_of(toned("✓ ", "good"), dim("Nothing needs you."))
    if not needs and context.why_unknown:
        empty = line_of(toned("? ", "bad"), f"Not known: {context.why_unknown}.")
    elif not needs:
        counts = context.cached("incident counts", lambda: context.record.count_by_state(Incident))
        if imported := counts.get("history"):
            empty += dim(f" Imported history has {counted(imported, 'incident')}; 5 lists them.")
    tone = "bad" if needs else ""
    return Panel("Needs you", columns, needs, empty=empty, headed=False, tone=tone, weight=2)
