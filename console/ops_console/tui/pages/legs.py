"""Legs against their budgets."""

from collections.abc import Mapping

from ops_bus.durations import format_duration
from ops_console.rules.runs.rows import ALIVE, Leg
from ops_console.tui.drawing.ink import Ink, Line, Span, dim, line_of, roughly
from ops_console.tui.drawing.pictures import bar
from ops_console.tui.drawing.signs import in_words, sign_of
from ops_console.tui.pages.parts import agent_column, count_column, glyph_column, state_column
from ops_console.tui.panels import Column, Panel
from ops_console.tui.reading import Reading

_NEARLY_SPENT = 0.85
_ROOMY = 110


def elapsed_of(leg: Leg, reading: Reading) -> float:
    return leg.elapsed + (max(reading.known_until - leg.seen_at, 0) if leg.state in ALIVE else 0)


def _share(leg: Leg, reading: Reading) -> float:
    return elapsed_of(leg, reading) / leg.budget if leg.budget else 0


def _budget(leg: Leg, reading: Reading, width: int) -> Line:
    used = roughly(elapsed_of(leg, reading))
    if not leg.budget:
        return line_of(Span("╌" * width, "faint"), f" {used}", dim(", no limit"))
    share = _share(leg, reading)
    tone = "bad" if share > 1 else "warn" if share >= _NEARLY_SPENT else "good" if leg.is_open else "info"
    return line_of(bar(share, width, tone), f" {used}", dim(f" of {format_duration(leg.budget)}"))


def _budget_column(reading: Reading, width: int) -> Column[Leg]:
    return Column(
        "budget", width + 15, lambda leg: -_share(leg, reading), lambda leg: _budget(leg, reading, width)
    )


def _pulse(leg: Leg, reading: Reading) -> Line:
    is_late = reading.now - leg.seen_at > 2 * reading.policy.legs.heartbeat
    age = reading.age(leg.seen_at)
    return [Span(f"♡ {age}", "warn")] if is_late else [Span("♥ ", "bad"), dim(age)]


def _doing(leg: Leg, reading: Reading, latest: Ink | None) -> Ink:
    if leg.state == "rate_limited" and leg.limited_until:
        limited = "rate limited" if reading.width >= _ROOMY else "limited"
        return Span(f"{limited} until {reading.when(leg.limited_until)}", "warn")
    if leg.state == "needs_you":
        return Span(f"needs you: {leg.reason}", "bad")
    if leg.state != "running":
        return Span(in_words(leg.state), sign_of(leg).tone)
    return Span(in_words(leg.stall), "warn") if leg.stall else latest or dim("running")


def live_legs(reading: Reading, remarks: Mapping[str, Ink]) -> Panel[Leg]:
    """`remarks` has the latest nudge or order of each run."""
    legs = sorted(reading.record.open(Leg), key=lambda leg: (sign_of(leg).rank, not leg.stall))
    columns: list[Column[Leg]] = [
        glyph_column(),
        agent_column(),
        Column("leg", 3, lambda leg: leg.number, right=True),
        Column("turn", 4, lambda leg: leg.turns, right=True),
        Column("beat", 5, lambda leg: leg.seen_at, lambda leg: _pulse(leg, reading)),
        _budget_column(reading, 20 if reading.width >= _ROOMY else 6),
        Column("status", 0, lambda leg: leg.state, lambda leg: _doing(leg, reading, remarks.get(leg.run))),
        Column("host", 16, lambda leg: leg.host, lambda leg: dim(leg.host), snug=True, needs=130),
    ]
    return Panel(
        "Legs", columns, legs, empty="No leg is at work; 2 lists the runs that have ended.", weight=2
    )


def _ending(leg: Leg, successor: Leg | None) -> Ink:
    if successor and leg.ended_at is not None:
        return line_of(
            f"↳ leg {successor.number}", dim(f" after {format_duration(max(successor.at - leg.ended_at, 0))}")
        )
    return leg.reason


def legs_of_run(reading: Reading, legs: list[Leg]) -> Panel[Leg] | None:
    by_number = {leg.number: leg for leg in legs}
    columns: list[Column[Leg]] = [
        Column("leg", 3, lambda leg: leg.number, right=True),
        Column("began", 6, lambda leg: leg.at, lambda leg: dim(reading.when(leg.at))),
        _budget_column(reading, 36 if reading.width >= _ROOMY else 8),
        count_column("turns", lambda leg: leg.turns, needs=100),
        state_column(),
        Column("then", 0, lambda leg: leg.reason, lambda leg: _ending(leg, by_number.get(leg.number + 1))),
    ]
    return Panel("Legs", columns, sorted(legs, key=lambda leg: leg.number)) if legs else None
