"""The tables of legs against their budgets: the live ones, and those of one run or its tries."""

from dataclasses import replace

from rich.text import Text, TextType

from ops_bus.formatting import format_duration, format_rough_duration
from ops_bus.recovery import Trouble
from ops_console.queries.tries import TROUBLES, is_pausing
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import ALIVE, Leg, Run
from ops_console.tui.drawing.charts import bar
from ops_console.tui.drawing.lines import dim, joined, line_of, toned
from ops_console.tui.drawing.signs import glyph, in_words, sign_of, state_of
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.pages.activity import Activity
from ops_console.tui.pages.parts import cause_column, count_column, name_column, state_column, worst_first
from ops_console.tui.reading.context import PageContext

TRIES = "Tries"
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


def tries_of_run(context: PageContext, run: Run, legs: list[Leg]) -> Panel[Leg]:
    """In place of the legs of a run that was tried again, where `handed off` would hide a failure."""
    setbacks = {each.leg: each for each in run.setbacks}

    def outcome(leg: Leg) -> Text:
        if (setback := setbacks.get(leg.number)) is None or not (
            leg.state == "handed_off" or is_pausing(leg)
        ):
            return joined([state_of(leg), leg.cause or leg.reason])
        then = _pause(leg, context) if is_pausing(leg) else f"waited {format_duration(setback.pause)}"
        return joined([setback_mark(setback.trouble), toned(then, "info"), setback.cause])

    columns: list[Column[Leg]] = [
        Column("leg", 3, lambda leg: leg.number, right=True),
        Column("began", 6, lambda leg: leg.at, lambda leg: dim(context.when(leg.at))),
        Column("took", 6, lambda leg: leg.elapsed, lambda leg: _used(leg, context), right=True),
        count_column("turns", lambda leg: leg.turns, needs=100),
        replace(cause_column(outcome), title="what came of it"),
    ]
    if context.width >= _ROOMY and any(leg.budget for leg in legs):
        columns[2] = _budget_column(context, 12)
    return Panel(TRIES, columns, legs, counted=False, weight=3)


def setback_mark(trouble: Trouble) -> Text:
    return toned(f"↻ {TROUBLES[trouble]}", "warn")


def _elapsed(leg: Leg, context: PageContext) -> float:
    """A wait for a usage limit uses no budget."""
    is_counting = leg.state in ALIVE and not (is_pausing(leg) and leg.trouble == "limit")
    return leg.elapsed + (max(context.known_until - leg.seen_at, 0) if is_counting else 0)


def _used(leg: Leg, context: PageContext) -> str:
    return format_rough_duration(_elapsed(leg, context))


def _pause(leg: Leg, context: PageContext) -> str:
    return f"goes on at {context.when(leg.limited_until)}" if leg.limited_until else "about to try again"


def _budget_column(context: PageContext, width: int) -> Column[Leg]:
    def elapsed(leg: Leg) -> float:
        return _elapsed(leg, context)

    def cell(leg: Leg) -> Text:
        used = _used(leg, context)
        if not leg.budget:
            return line_of(toned("╌" * width, "faint"), f" {used}", dim(", no limit"))
        share = elapsed(leg) / leg.budget
        tone = "bad" if share > 1 else "warn" if share >= _NEARLY_SPENT else "good" if leg.is_open else "info"
        return line_of(
            bar(share, width, "info" if is_pausing(leg) else tone),
            f" {used}",
            dim(f" of {format_duration(leg.budget)}"),
        )

    return Column("budget", width + 15, lambda leg: -elapsed(leg) / leg.budget if leg.budget else 0, cell)


def _heartbeat(leg: Leg, context: PageContext) -> Text:
    is_late = context.now - leg.seen_at > 2 * context.policy.legs_of(leg.agent).heartbeat
    age = context.age(leg.seen_at)
    return toned(f"♡ {age}", "warn") if is_late else line_of(toned("♥ ", "good"), dim(age))


def _status(leg: Leg, context: PageContext, latest_activity: Text | None) -> Text:
    if leg.trouble and is_pausing(leg) and not leg.stall:
        after = TROUBLES[leg.trouble] if context.width >= _ROOMY else ""
        return joined([toned(_pause(leg, context), "info"), dim(after)])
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
        cause = leg.cause or leg.reason if leg.state in BAD_ENDINGS else ""
        return joined([line_of(f"↳ leg {successor.number}", dim(f" after {pause}")), cause])
    return leg.cause or leg.reason
