"""A night as a strip for each agent, with the time that nobody watched, and spend by the hour."""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from ops_bus.formatting import DAY, format_clock, format_cost
from ops_console.queries.nights import NightSpan
from ops_console.queries.watch import unwatched
from ops_console.rules.runs.outcomes import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend.rows import Spend
from ops_console.store.record import Record
from ops_console.tui.drawing.charts import axis, column_chart, merged
from ops_console.tui.drawing.lines import Fragment, Line, brief, dim, fit, joined, line_of
from ops_console.tui.layout.panel import Panel, TextRow, prose
from ops_console.tui.reading.context import PageContext

_NAME = 14
_HOUR = 3600
_LENGTHS = (120, 600, 1800, 2 * _HOUR, 6 * _HOUR, 12 * _HOUR)
_STEPS = (10, 30, 60, 300, 600, 1800, _HOUR, 2 * _HOUR, 3 * _HOUR, 6 * _HOUR)

_RAN, _DIED, _QUIET = Fragment("━", "good"), Fragment("✖", "bad"), Fragment("·", "faint")
_UNWATCHED, _AHEAD = Fragment("░", "warn"), Fragment(" ")
_KEY = joined(
    [
        line_of(mark, dim(f" {name}"))
        for mark, name in ((_RAN, "ran"), (_DIED, "died"), (_UNWATCHED, "not watched"))
    ],
    "  ",
)


class Scale(NamedTuple):
    start: float
    end: float
    cells: int

    def cell(self, moment: float) -> int:
        share = (moment - self.start) / (self.end - self.start)
        return min(max(int(share * self.cells), 0), self.cells - 1)

    def span(self, begins: float, ends: float) -> range:
        return range(self.cell(begins), self.cell(ends) + 1)


def _runs_of(record: Record, night: NightSpan) -> list[Run]:
    """Those at work in the night. One that ended is missed if it began more than a day before."""
    since = night.began_at - DAY
    begun = record.rows(Run, since=since, until=night.ends_at)
    older = [run for run in record.open(Run) if run.at < since]
    return [run for run in chain(begun, older) if run.is_open or (run.ended_at or run.at) >= night.began_at]


def strips(context: PageContext, night: NightSpan, *, most: int | None = None) -> Panel[TextRow]:
    """With `most`, only that many agents, those with deaths first, and the picture is shown whole."""
    name = ("strips", night.began_at, context.width)
    agents, foot = context.in_background(name, lambda own: _lines(own, night)) or ([], [])
    lines = agents[:most] + foot
    cut = f"{most} of {len(agents):,} agents" if most and agents[most:] else ""
    return prose(
        "The night", lines, note=joined([_KEY, dim(cut)], "   "), empty="Drawing…", weight=9 if most else 1
    )


def _lines(context: PageContext, night: NightSpan) -> tuple[list[Line], list[Line]]:
    """The agents' strips, and what goes below them."""
    runs = _runs_of(context.record, night)
    scale = _scale(context, night, runs)
    ground = _ground(context, night._replace(began_at=scale.start), scale)
    by_agent: dict[str, list[Fragment]] = defaultdict(ground.copy)
    for run in runs:
        _draw_run(by_agent[run.agent], run, scale, context)
    agents = sorted(by_agent, key=lambda agent: (_DIED not in by_agent[agent], agent))
    rows = [(agent, merged(by_agent[agent])) for agent in agents] or [("no runs", merged(ground))]
    return _named(rows), _named([*_spend(context, scale), ("", _axis(context, scale))])


def _named(rows: list[tuple[str, Line]]) -> list[Line]:
    return [line_of(fit(name, _NAME), " ", line) for name, line in rows]


def _scale(context: PageContext, night: NightSpan, runs: list[Run]) -> Scale:
    """A first night begins with its watch, and an unfinished one is drawn only a little beyond now."""
    first = min([context.watch.at if context.watch else night.began_at, *(run.at for run in runs)])
    start = max(night.began_at, first) if first < night.ends_at else night.began_at
    length = next((length for length in _LENGTHS if start + length > context.now), math.inf)
    return Scale(start, max(min(start + length, night.ends_at), start + 1), max(context.width - _NAME - 1, 8))


def _ground(context: PageContext, night: NightSpan, scale: Scale) -> list[Fragment]:
    until = min(context.now, scale.end)
    ground = [_QUIET if cell <= scale.cell(until) else _AHEAD for cell in range(scale.cells)]
    for begins, ends, _ in unwatched(context.record, night, context.now):
        for cell in scale.span(begins, ends):
            ground[cell] = _UNWATCHED
    return ground


def _draw_run(cells: list[Fragment], run: Run, scale: Scale, context: PageContext) -> None:
    ended = context.known_until if run.is_open else run.ended_at or run.at
    for cell in scale.span(run.at, ended):
        if cells[cell] != _DIED and (run.imported or cells[cell] != _UNWATCHED):
            cells[cell] = _RAN
    if run.state in BAD_ENDINGS and ended < scale.end:
        cells[scale.cell(ended)] = _DIED


def _spend(context: PageContext, scale: Scale) -> Iterator[tuple[str, Line]]:
    hours = list(context.record.rows(Spend, state="hour", since=scale.start - _HOUR + 1, until=scale.end))
    if not hours or scale.end - scale.start < 2 * _HOUR:
        return
    is_priced = any(hour.amount.usd for hour in hours)
    values = [0.0] * scale.cells
    for hour in hours:
        cells = scale.span(hour.at, min(hour.at + _HOUR, context.now))
        for cell in (
            cells[:-2] if len(cells) > 4 else cells
        ):  # With a gap between the hours, if there is room.
            values[cell] = hour.amount.usd if is_priced else hour.amount.tokens.total
    peak = format_cost(max(values)) if is_priced else brief(max(values))
    names = ["spend" if is_priced else "tokens", f"peak {peak}/h"]
    yield from zip(names, column_chart(values, len(names), ["accent"] * scale.cells), strict=True)


def _axis(context: PageContext, scale: Scale) -> Line:
    least = (scale.end - scale.start) / scale.cells * 11
    step = next((step for step in _STEPS if step >= least), _STEPS[-1])
    start = datetime.fromtimestamp(scale.start, context.zone)
    midnight = int(start.replace(hour=0, minute=0, second=0).timestamp())
    moments = [moment for moment in range(midnight, int(scale.end), step) if moment >= scale.start]
    labels = [(scale.cell(at), f"╵{format_clock(at, context.zone, seconds=step < 60)}") for at in moments]
    return axis(labels, scale.cells)
