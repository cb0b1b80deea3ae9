"""The tables of legs against their budgets: the live ones, and those of one run."""

from rich.text import Text, TextType

from ops_bus.formatting import format_duration, format_rough_duration
from ops_console.rules.runs.rows import ALIVE, Leg, Run
from ops_console.tui.drawing.charts import bar
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.drawing.signs import glyph, in_words, sign_of
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages.activity import Activity
from ops_console.tui.pages.parts import count_column, name_column, state_column, worst_first
from ops_console.tui.reading.context import PageContext

_NEARLY_SPENT = 0.85
_ROOMY = 110


def live_legs(context: PageContext, activity: list[Activity]) -> Panel[Leg]:
    legs = worst_first(context.record.open(Leg), lambda leg: not leg.stall)
    latest = {each.link.id: each.line for each in reversed(activity) if isinstance(each.link, Run)}
    columns: list[Column[Leg]] = [
        Column("", 1, lambda leg: sign_of(leg).rank, glyph),
        name_column(),
        Column("leg", 3, lambda leg: leg.number, right=True),
        Column("turn", 4, lambda leg: leg.turns, right=True),
        Column("beat", 5, lambda leg: leg.seen_at, lambda leg: _heartbeat(leg, context)),
        _budget_column(context, 20 if context.width >= _ROOMY else 6),
        Column("status", 0, lambda leg: leg.state, lambda leg: _status(leg, context, latest.get(leg.run))),
        Column("host", 16, lambda leg: leg.host, tone="dim", snug=True, needs=130),
    ]
    empty = "No leg is at work; 2 lists the runs that have ended."
    return Panel("Legs", columns, legs, empty=empty, weight=2)


def legs_of_run(context: PageContext, legs: list[Leg]) -> Panel[Leg] | None:
    by_number = {leg.number: leg for leg in legs}
    columns: list[Column[Leg]] = [
        Column("leg", 3, lambda leg: leg.number, right=True),
        Column("began", 6, lambda leg: leg.at, lambda leg: dim(context.when(leg.at))),
        _budget_column(context, 36 if context.width >= _ROOMY else 8),
        count_column("turns", lambda leg: leg.turns, needs=100),
        state_column(),
        Column("then", 0, lambda leg: leg.reason, lambda leg: _ending(leg, by_number.get(leg.number + 1))),
    ]
    return Panel("Legs", columns, legs) if legs else None


def _budget_column(context: PageContext, width: int) -> Column[Leg]:
    def elapsed(leg: Leg) -> float:
        return leg.elapsed + (max(context.known_until - leg.seen_at, 0) if leg.state in ALIVE else 0)

    def cell(leg: Leg) -> Text:
        used = format_rough_duration(elapsed(leg))
        if not leg.budget:
            return line_of(toned("╌" * width, "faint"), f" {used}", dim(", no limit"))
        share = elapsed(leg) / leg.budget
        tone = "bad" if share > 1 else "warn" if share >= _NEARLY_SPENT else "good" if leg.is_open else "info"
        return line_of(bar(share, width, tone), f" {used}", dim(f" of {format_duration(leg.budget)}"))

    return Column("budget", width + 15, lambda leg: -elapsed(leg) / leg.budget if leg.budget else 0, cell)


def _heartbeat(leg: Leg, context: PageContext) -> Text:
    is_late = context.now - leg.seen_at > 2 * context.policy.legs_of(leg.agent).heartbeat
    age = context.age(leg.seen_at)
    return toned(f"♡ {age}", "warn") if is_late else line_of(toned("♥ ", "good"), dim(age))


def _status(leg: Leg, context: PageContext, latest_activity: Text | None) -> Text:
    if leg.state == "rate_limited" and leg.limited_until:
        limited = "rate limited" if context.width >= _ROOMY else "limited"
        return toned(f"{limited} until {context.when(leg.limited_until)}", "warn")
    if leg.state == "needs_you":
        return toned(f"needs you: {leg.reason}", "bad")
    if leg.state != "running":
        return toned(in_words(leg.state), sign_of(leg).tone)
    return toned(in_words(leg.stall), "warn") if leg.stall else latest_activity or dim("running")


def _ending(leg: Leg, successor: Leg | None) -> TextType:
    if successor and leg.ended_at is not None:
        pause = format_duration(successor.at - leg.ended_at)
        return line_of(f"↳ leg {successor.number}", dim(f" after {pause}"))
    return leg.cause or leg.reason
