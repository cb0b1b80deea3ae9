"""Legs against their budgets."""

from collections.abc import Mapping

from ops_bus.formatting import format_duration, format_rough_duration
from ops_console.rules.runs.rows import ALIVE, Leg
from ops_console.tui.drawing.charts import bar
from ops_console.tui.drawing.lines import Fragment, Line, LineLike, dim, line_of
from ops_console.tui.drawing.signs import in_words, sign_of
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages.parts import agent_column, count_column, glyph_column, state_column
from ops_console.tui.reading.context import PageContext

_NEARLY_SPENT = 0.85
_ROOMY = 110


def elapsed_of(leg: Leg, context: PageContext) -> float:
    return leg.elapsed + (max(context.known_until - leg.seen_at, 0) if leg.state in ALIVE else 0)


def _share(leg: Leg, context: PageContext) -> float:
    return elapsed_of(leg, context) / leg.budget if leg.budget else 0


def _budget(leg: Leg, context: PageContext, width: int) -> Line:
    used = format_rough_duration(elapsed_of(leg, context))
    if not leg.budget:
        return line_of(Fragment("╌" * width, "faint"), f" {used}", dim(", no limit"))
    share = _share(leg, context)
    tone = "bad" if share > 1 else "warn" if share >= _NEARLY_SPENT else "good" if leg.is_open else "info"
    return line_of(bar(share, width, tone), f" {used}", dim(f" of {format_duration(leg.budget)}"))


def _budget_column(context: PageContext, width: int) -> Column[Leg]:
    return Column(
        "budget", width + 15, lambda leg: -_share(leg, context), lambda leg: _budget(leg, context, width)
    )


def _pulse(leg: Leg, context: PageContext) -> Line:
    is_late = context.now - leg.seen_at > 2 * context.policy.legs.heartbeat
    age = context.age(leg.seen_at)
    return [Fragment(f"♡ {age}", "warn")] if is_late else [Fragment("♥ ", "bad"), dim(age)]


def _doing(leg: Leg, context: PageContext, latest: LineLike | None) -> LineLike:
    if leg.state == "rate_limited" and leg.limited_until:
        limited = "rate limited" if context.width >= _ROOMY else "limited"
        return Fragment(f"{limited} until {context.when(leg.limited_until)}", "warn")
    if leg.state == "needs_you":
        return Fragment(f"needs you: {leg.reason}", "bad")
    if leg.state != "running":
        return Fragment(in_words(leg.state), sign_of(leg).tone)
    return Fragment(in_words(leg.stall), "warn") if leg.stall else latest or dim("running")


def live_legs(context: PageContext, remarks: Mapping[str, LineLike]) -> Panel[Leg]:
    """`remarks` has the latest nudge or order of each run."""
    legs = sorted(context.record.open(Leg), key=lambda leg: (sign_of(leg).rank, not leg.stall))
    columns: list[Column[Leg]] = [
        glyph_column(),
        agent_column(),
        Column("leg", 3, lambda leg: leg.number, right=True),
        Column("turn", 4, lambda leg: leg.turns, right=True),
        Column("beat", 5, lambda leg: leg.seen_at, lambda leg: _pulse(leg, context)),
        _budget_column(context, 20 if context.width >= _ROOMY else 6),
        Column("status", 0, lambda leg: leg.state, lambda leg: _doing(leg, context, remarks.get(leg.run))),
        Column("host", 16, lambda leg: leg.host, lambda leg: dim(leg.host), snug=True, needs=130),
    ]
    return Panel(
        "Legs", columns, legs, empty="No leg is at work; 2 lists the runs that have ended.", weight=2
    )


def _ending(leg: Leg, successor: Leg | None) -> LineLike:
    if successor and leg.ended_at is not None:
        return line_of(
            f"↳ leg {successor.number}", dim(f" after {format_duration(max(successor.at - leg.ended_at, 0))}")
        )
    return leg.reason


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
    return Panel("Legs", columns, sorted(legs, key=lambda leg: leg.number)) if legs else None
