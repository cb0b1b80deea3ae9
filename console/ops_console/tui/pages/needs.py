"""What waits for the operator, a line for each cause."""

from typing import NamedTuple

from ops_console.kernel import Row
from ops_console.queries.needs import needs_you
from ops_console.report.wording import counted
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.incidents import Incident
from ops_console.tui.drawing.lines import Fragment, dim, line_of
from ops_console.tui.drawing.signs import glyph
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext

_GRAVITY = {"diagnosis": 0, "critical_waiting": 0, "needs_you": 0, "rate_limited": 2}  # The worst is 0.


class NeedRow(NamedTuple):
    id: str
    at: float
    agent: str
    text: str
    is_over: bool
    link: Row
    covers: list[Row]  # The incidents that it stands for.


def gravity(kind: str) -> int:
    return _GRAVITY.get(kind, 1)


def causes(context: PageContext) -> list[NeedRow]:
    def load() -> list[NeedRow]:
        record = context.record
        rows: dict[str, Row] = {row.id: row for row in (*record.open(Incident), *record.open(Challenge))}
        return [
            NeedRow(
                need.id,
                need.at,
                need.agent,
                need.text,
                need.is_over,
                rows[need.id],
                [rows[each] for each in need.incidents],
            )
            for need in sorted(needs_you(record), key=lambda need: (need.is_over, gravity(need.kind)))
        ]

    return context.cached("causes", load)


def needs(context: PageContext) -> Panel[NeedRow]:
    columns: list[Column[NeedRow]] = [
        Column("", 1, lambda cause: cause.link.state, lambda cause: glyph(cause.link)),
        parts.agent_column(),
        Column(
            "what",
            0,
            lambda cause: cause.text,
            lambda cause: line_of(dim("now over: " * cause.is_over), cause.text),
        ),
        parts.age_column(context),
    ]
    found, fine = causes(context), [Fragment("✓ ", "good"), dim("Nothing needs you.")]
    if not found and (
        old := context.cached("history", lambda: context.record.count_by_state(Incident).get("history"))
    ):
        fine.append(dim(f" Imported history has {counted(old, 'incident')}; 5 lists them."))
    return Panel("Needs you", columns, found, empty=fine, headed=False, tone="bad" if found else "")
