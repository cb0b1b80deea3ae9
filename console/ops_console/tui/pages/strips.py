"""The picture of a night: a strip for each agent, the time that nobody watched, and spend by the hour."""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from rich.text import Text

from ops_bus.formatting import DAY, HOUR, format_clock, format_cost, format_count
from ops_console.queries.nights import NightSpan
from ops_console.queries.watch import unwatched
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.spend import Spend
from ops_console.store.record import Record
from ops_console.tui.drawing.charts import Mark, axis, column_chart, legend, strip
from ops_console.tui.drawing.lines import dim, fit, joined, line_of
from ops_console.tui.layout.panel import Panel, TextRow, prose
from ops_console.tui.reading.context import PageContext

_NAME_WIDTH = 14
_LENGTHS = (120, 600, 1800, 2 * HOUR, 6 * HOUR, 12 * HOUR)
_STEPS = (10, 30, 60, 300, 600, 1800, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR)

_RAN, _DIED, _QUIET = Mark("━", "good"), Mark("✖", "bad"), Mark("·", "faint")
_UNWATCHED, _AHEAD = Mark("░", "warn"), Mark(" ")
_WAITED = Mark("┄", "info")
_MEANINGS = {_RAN: "ran", _DIED: "died", _UNWATCHED: "not watched"}


class Scale(NamedTuple):
    """Maps the time from `start` to `end` onto the cells of a strip."""

    start: float
    end: float
    cells: int

    def cell(self, moment: float) -> int:
        share = (moment - self.start) / (self.end - self.start)
        return min(max(int(share * self.cells), 0), self.cells - 1)

    def between(self, begins: float, ends: float) -> range:
        return range(self.cell(begins), self.cell(ends) + 1)


def strips(context: PageContext, night: NightSpan, *, most: int | None = None) -> Panel[TextRow]:
    """With `most`, it shows only that many agents, those with deaths first, and needs no scrolling."""
    name = ("strips", night.began_at, context.width)
    agents, foot = context.in_background(name, lambda own: _lines(own, night)) or ([], [])
    cut = f"{most} of {len(agents):,} agents" if most and agents[most:] else ""
    waits = {_WAITED: "waited"} if any(_WAITED.character in line.plain for line in agents) else {}
    note = joined([legend(_MEANINGS | waits), dim(cut)], "   ")
    return prose("The night", agents[:most] + foot, note=note, empty="Drawing…", weight=9 if most else 1)


def _lines(context: PageContext, night: NightSpan) -> tuple[list[Text], list[Text]]:
    """The agents' strips, and what goes below them."""
    runs = _runs_at_work(context.record, night)
    scale = _scale(context, night, runs)
    background = _background(context, night._replace(began_at=scale.start), scale)
    by_agent: dict[str, list[Mark]] = defaultdict(background.copy)
    for run in runs:
        _draw_run(by_agent[run.agent], run, scale, context)
    agents = sorted(by_agent, key=lambda agent: (_DIED not in by_agent[agent], agent))
    lines = [_named(agent, strip(by_agent[agent])) for agent in agents]
    foot = [*_spend(context, scale), _named("", _axis(context, scale))]
    return lines or [_named("no runs", strip(background))], foot


def _named(name: str, line: Text) -> Text:
    return line_of(fit(name, _NAME_WIDTH), " ", line)


def _runs_at_work(record: Record, night: NightSpan) -> list[Run]:
    """One that has ended is missed if it began more than a day before the night."""
    since = night.began_at - DAY
    runs = [*record.rows(Run, since=since, until=night.ends_at)]
    runs += [run for run in record.open(Run) if run.at < since]
    return [run for run in runs if run.is_open or (run.ended_at or run.at) >= night.began_at]


def _scale(context: PageContext, night: NightSpan, runs: list[Run]) -> Scale:
    """A first night begins with its watch, and an unfinished one is drawn only a little beyond now."""
    first = min([context.watch.at if context.watch else night.began_at, *(run.at for run in runs)])
    start = max(night.began_at, first) if first < night.ends_at else night.began_at
    length = next((length for length in _LENGTHS if start + length > context.now), math.inf)
    end = max(min(start + length, night.ends_at), start + 1)
    return Scale(start, end, max(context.width - _NAME_WIDTH - 1, 8))


def _background(context: PageContext, night: NightSpan, scale: Scale) -> list[Mark]:
    """A strip with no run on it."""
    marks = [_QUIET if cell <= scale.cell(context.now) else _AHEAD for cell in range(scale.cells)]
    for gap in unwatched(context.record, night, context.now):
        for cell in scale.between(gap.since, gap.until):
            marks[cell] = _UNWATCHED
    return marks


def _draw_run(marks: list[Mark], run: Run, scale: Scale, context: PageContext) -> None:
    ended = context.known_until if run.is_open else run.ended_at or run.at
    for cell in scale.between(run.at, ended):
        if marks[cell] != _DIED and (run.imported or marks[cell] != _UNWATCHED):
            marks[cell] = _RAN
    for since, until in _waits(context.record, run):
        for cell in scale.between(since, min(until, ended))[1 : -1 if until < ended else None]:
            marks[cell] = _WAITED if marks[cell] == _RAN else marks[cell]
    if run.state in BAD_ENDINGS and ended < scale.end:
        marks[scale.cell(ended)] = _DIED


def _waits(record: Record, run: Run) -> Iterator[tuple[float, float]]:
    """The pauses between its tries in which it waited for the provider."""
    for setback in run.setbacks:
        if (leg := record.get(Leg, Leg.id_of(run.id, setback.leg))) and leg.status == "rate_limited":
            yield leg.status_at, min(leg.status_at + setback.pause, leg.ended_at or math.inf)


def _spend(context: PageContext, scale: Scale) -> Iterator[Text]:
    hours = list(context.record.rows(Spend, state="hour", since=scale.start - HOUR + 1, until=scale.end))
    if not hours or scale.end - scale.start < 2 * HOUR:
        return
    is_priced = any(hour.amount.usd for hour in hours)
    values = [0.0] * scale.cells
    for hour in hours:
        cells = scale.between(hour.at, min(hour.at + HOUR, context.now))
        for cell in cells[:-2] if len(cells) > 4 else cells:  # A gap between the hours, if there is room.
            values[cell] = hour.amount.usd if is_priced else hour.amount.tokens.total
    peak = format_cost(max(values)) if is_priced else format_count(max(values))
    names = ["spend" if is_priced else "tokens", f"peak {peak}/h"]
    yield from map(_named, names, column_chart(values, len(names)))


def _axis(context: PageContext, scale: Scale) -> Text:
    least = (scale.end - scale.start) / scale.cells * 11
    step = next((step for step in _STEPS if step >= least), _STEPS[-1])
    start = datetime.fromtimestamp(scale.start, context.zone)
    midnight = int(start.replace(hour=0, minute=0, second=0).timestamp())
    moments = [moment for moment in range(midnight, int(scale.end), step) if moment >= scale.start]
    labels = [(scale.cell(at), f"╵{format_clock(at, context.zone, seconds=step < 60)}") for at in moments]
    return axis(labels, scale.cells)
