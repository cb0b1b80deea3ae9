"""The page of one agent."""

from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from typing import NamedTuple

from rich.text import Text, TextType

from ops_bus.formatting import counted, format_cost
from ops_console.queries.agent_history import NIGHTS, AgentNight, causes_of, recent_nights
from ops_console.queries.agent_tracks import track_of
from ops_console.queries.agents import Agent, job_in_words, next_in_words, standing_of
from ops_console.queries.nights import ended_at
from ops_console.queries.runs import time_taken
from ops_console.queries.spend import costs
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import Amount
from ops_console.text import one_line
from ops_console.tui.drawing.lines import dim, fit, joined, line_of, toned
from ops_console.tui.drawing.signs import badge
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import Column, Panel, TextRow, prose
from ops_console.tui.pages import agent_parts, parts
from ops_console.tui.pages.agent_parts import MARKS, SPAN, cost_text, took_text
from ops_console.tui.pages.nights import WORKING
from ops_console.tui.reading.context import PageContext

_RUNS = "Latest runs"
_LATEST = 100
_LONGEST_REASON = 400
_SIDE_BY_SIDE = 125
_LABEL = 6
_WITH_FIGURES = 8  # The cells that a night needs to have its figures below its bars.


class _Cause(NamedTuple):
    id: str
    why: str
    runs: int
    at: float
    link: Run  # The latest.


class _Past(NamedTuple):
    nights: list[AgentNight]
    causes: list[_Cause]
    by_model: dict[str, Amount]


def agent_page(name: str) -> Page:
    return Page(f"agent {name[:24]}", partial(_draw, name), partial(_standing, name), focus=_RUNS)


def _standing(name: str, context: PageContext) -> Agent | None:
    track = context.in_background(("track", name), lambda own: track_of(own.record, name), urgent=True)
    return standing_of(context.record, context.config, name, track, context.now) if track else None


def _past(name: str, context: PageContext) -> _Past:
    recent = recent_nights(context.record, context.now, name)
    since = recent.spans[0].began_at
    causes = [
        _Cause(mark, latest.why, runs, ended_at(latest), latest)
        for mark, runs, _, latest in causes_of(context.record, name, since)
    ]
    return _Past(recent.of(name), causes, costs(context.record, since, agent=name).by_model)


def _draw(name: str, context: PageContext) -> Bands:
    agent = _standing(name, context)
    past = context.in_background(("past", name), partial(_past, name), urgent=True)
    if agent is None or past is None:
        return [[prose(name, [], empty=WORKING)]]
    state = joined([badge(agent.state), agent_parts.mute_of(context, agent)])
    about = prose(name, _facts(context, agent), note=state, leads=True)
    nights = prose(f"The last {SPAN}", _chart(past.nights, context.width), note=agent_parts.LEGEND, weight=5)
    causes, models = _causes(context, past.causes), agent_parts.models_panel(past.by_model)
    if context.width >= _SIDE_BY_SIDE:
        return [[about], [nights], [causes, models], [_runs(context, agent)]]
    return [[about], [nights], [_runs(context, agent)], [causes], [models]]


def _facts(context: PageContext, agent: Agent) -> Iterator[Text | TextRow]:
    if reason := one_line(agent.reason, _LONGEST_REASON).strip():
        tone = "bad bold" if agent.is_troubled else "bold"
        first, *rest = parts.paragraph(reason, context.width, tone)
        yield TextRow("why", first, agent.about)
        yield from rest
    success: TextType = "never"
    if agent.last_success_at:
        success = joined(
            [f"{context.age(agent.last_success_at)} ago", dim(context.full_time(agent.last_success_at))]
        )
    following = joined([next_in_words(agent, context.now), dim(agent.schedule or "it has no schedule")])
    job = job_in_words(agent, "the key b") if agent.is_job else ""
    yield from parts.facts(context.width, ("last ok", success), ("next", following), ("job", job))


def _chart(nights: list[AgentNight], width: int) -> Iterator[Text]:
    """A column for each night, and at the end of each line what they come to."""
    cells = min((width - _LABEL - 12) // NIGHTS, _WITH_FIGURES)

    def line(label: str, columns: Text, total: str = "") -> Text:
        return line_of(dim(label.ljust(_LABEL)), columns, total)

    def spaced(texts: Iterable[TextType]) -> Text:
        return line_of(*(fit(text, cells - 1).append(" ") for text in texts))

    def verdict(night: AgentNight) -> Text:
        mark = MARKS[night.verdict]
        if cells == _WITH_FIGURES and night.runs:
            return line_of(mark.times(1), toned(f" {night.done}/{night.runs}", mark.tone))
        return mark.times(1)

    days = (date.fromisoformat(night.date) for night in nights)
    yield line(
        "", spaced(dim(f"{day:%a} {day.day}" if cells == _WITH_FIGURES else str(day.day)) for day in days)
    )
    done, runs = sum(night.done for night in nights), sum(night.runs for night in nights)
    yield line("done", spaced(map(verdict, nights)), f"{done:,} of {runs:,}")
    if usual := took_text(agent_parts.usual_seconds(nights)):
        yield line("took", agent_parts.took_line(nights, cells), f"~{usual}")
        if cells == _WITH_FIGURES:
            yield line("", spaced(dim(took_text(night.seconds)) for night in nights))
    if total := cost_text(agent_parts.spent_in(nights)):
        yield line("cost", agent_parts.cost_line(nights, cells), total)
        if cells == _WITH_FIGURES:
            yield line("", spaced(dim(cost_text(night.amount)) for night in nights))


def _causes(context: PageContext, causes: list[_Cause]) -> Panel[_Cause] | None:
    columns: list[Column[_Cause]] = [
        Column("runs", 4, lambda cause: cause.runs, lambda cause: f"{cause.runs:,}×", right=True),
        parts.cause_column(lambda cause: cause.why),
        parts.age_column(context),
    ]
    note = f"{counted(sum(cause.runs for cause in causes), 'failure')} in {SPAN}"
    return Panel("Causes", columns, causes, note=note, headed=False, counted=False) if causes else None


def _runs(context: PageContext, agent: Agent) -> Panel[Run]:
    """Those that keep it failing come first, however old they are."""
    latest = context.record.rows(Run, parent=agent.id, newest_first=True, limit=_LATEST)
    runs = list({run.id: run for run in (*agent.failing[:_LATEST], *latest)}.values())
    took = {run.id: time_taken(context.record, run, context.known_until) for run in runs}

    story = parts.story_cell(context)

    def why(run: Run) -> Text:
        return joined([dim(run.scope), dim(story(run).plain) if run.state == "done" else story(run)])

    def cost(run: Run) -> str:
        return "" if run.cost_usd is None else format_cost(run.cost_usd)

    columns: list[Column[Run]] = [
        parts.state_column(17 if context.width >= _SIDE_BY_SIDE else 13),
        parts.cause_column(why),
        Column("took", 6, lambda run: took[run.id] or 0, lambda run: took_text(took[run.id]), right=True),
        Column("cost", 7, lambda run: run.cost_usd or 0, cost, right=True),
        parts.age_column(context),
        parts.id_column(),
    ]
    return Panel(_RUNS, columns, runs, empty="It has not run yet.", counted=False, weight=3)
