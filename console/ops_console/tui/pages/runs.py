"""The Runs view."""

from collections.abc import Callable, Sequence
from functools import partial

from rich.text import Text, TextType

from ops_bus.formatting import DAY, counted, format_cost, format_count
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.agents import Schedule
from ops_console.tui.drawing.lines import dim, joined
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import WINDOW, Column, Panel
from ops_console.tui.pages import parts
from ops_console.tui.reading.context import PageContext

_ROOMY = 95


def runs_view(context: PageContext) -> Bands:
    record = context.record
    bad = record.rows(Run, state=BAD_ENDINGS, since=context.now - DAY, newest_first=True, limit=WINDOW // 2)
    first = parts.worst_first([*bad, *record.open(Run)], lambda run: (not run.is_open, -run.at))
    columns: list[Column[Run]] = [
        parts.state_column(17 if context.width >= _ROOMY else 13),
        parts.name_column(),
        Column("scope", 20, lambda run: run.scope, tone="dim", snug=True, needs=130),
        parts.cause_column(partial(_why, parts.story_cell(context))),
        parts.count_column("legs", lambda run: run.legs, needs=110),
        parts.count_column("turns", lambda run: run.turns, needs=90),
        parts.count_column("nudges", lambda run: run.nudges, needs=150),
        Column("tokens", 7, lambda run: run.tokens.total, _tokens, right=True, needs=110),
        Column("cost", 7, lambda run: run.cost_usd or 0, _cost, right=True, needs=90),
        parts.age_column(context),
        parts.id_column(170),
    ]
    runs = parts.first_then_rest(context, Run, first)
    empty = "No runs yet. `ops-console run --agent A -- CMD` watches one."
    return [[Panel("Runs", columns, runs, note=_turns_in, empty=empty, weight=2)], [_schedules(context)]]


def _why(story: Callable[[Run], Text], run: Run) -> TextType:
    """Recordings come by the hundred with one reason, and only their ids tell them apart."""
    is_nameless = run.imported and not run.scope and run.state not in BAD_ENDINGS
    return joined([run.id, dim(run.why)]) if is_nameless else story(run)


def _tokens(run: Run) -> Text:
    return dim(format_count(run.tokens.total) if run.tokens.total else "–")


def _cost(run: Run) -> TextType:
    return dim("–") if run.cost_usd is None else format_cost(run.cost_usd)


def _turns_in(runs: Sequence[Run]) -> str:
    return counted(sum(run.turns for run in runs), "turn") if runs else ""


def _schedules(context: PageContext) -> Panel[Schedule] | None:
    columns: list[Column[Schedule]] = [
        parts.name_column("agent", "id"),
        parts.reason_column("schedule"),
        Column("expected", 9, lambda each: each.expected_at, lambda each: context.when(each.expected_at)),
    ]
    schedules = sorted(context.record.open(Schedule), key=lambda schedule: schedule.expected_at)
    return Panel("Schedules", columns, schedules) if schedules else None
