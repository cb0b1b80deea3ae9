"""The Agents view."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from rich.text import Text, TextType

from ops_console.queries.agent_history import NIGHTS, AgentNight, recent_nights
from ops_console.queries.agent_tracks import tracks_of
from ops_console.queries.agents import STATES, Agent, next_in_words, standings
from ops_console.queries.spend import costs
from ops_console.rules.spend import Amount
from ops_console.tui.drawing.charts import strip
from ops_console.tui.drawing.lines import dim, fit, joined, line_of
from ops_console.tui.drawing.signs import badge
from ops_console.tui.layout.page import Bands
from ops_console.tui.layout.panel import Column, Panel, prose
from ops_console.tui.pages import agent_parts, parts
from ops_console.tui.pages.agent_parts import cost_text, shown_state, took_text
from ops_console.tui.pages.nights import WORKING
from ops_console.tui.reading.context import PageContext

_EMPTY = "No agents yet. `ops-console run --agent A -- CMD` watches one."
_WITH_FIGURES, _WIDE = 105, 125  # Widths of the panel.
_FIGURE = 9  # The cells for the figure beside a sparkline.
_SHORT = NIGHTS // 2  # The nights of a sparkline in a panel that is not wide.


class _Past(NamedTuple):
    """One agent's last nights. It is drawn in the background, so that a key has only to paint it."""

    nights: Text
    took: Text
    cost: Text
    runs: int
    done: int
    seconds: float | None
    amount: Amount


def agents_view(context: PageContext) -> Bands:
    tracks = context.in_background("tracks", lambda own: tracks_of(own.record), urgent=True)
    drawn = NIGHTS if context.width >= _WIDE else _SHORT
    # Asked for before the tracks are there, so that one reading can find both.
    pasts, by_model = context.in_background(("pasts", drawn), lambda own: _pasts(own, drawn)) or ({}, {})
    if tracks is None:
        return [[prose("Agents", [], empty=WORKING)]]
    agents = standings(context.record, context.config, tracks, context.now)
    table = Panel(
        "Agents",
        _columns(context, agents, pasts, drawn),
        agents,
        note=agent_parts.LEGEND if agents else "",
        footnote=f"took (a run's median) and cost (the sum) cover {drawn} nights",
        empty=_EMPTY,
        weight=5,
    )
    why, models = _why(context, agents), agent_parts.models_panel(by_model)
    return [[table], [why, models]] if context.width >= _WIDE else [[table], [why], [models]]


def _pasts(context: PageContext, drawn: int) -> tuple[dict[str, _Past], dict[str, Amount]]:
    """By agent, and the cost by model."""
    recent = recent_nights(context.record, context.now)
    pasts = {name: _past(nights, drawn) for name, nights in recent.by_agent.items()}
    return pasts, costs(context.record, recent.spans[0].began_at).by_model


def _past(nights: Sequence[AgentNight], drawn: int) -> _Past:
    last = nights[-drawn:]
    return _Past(
        strip(agent_parts.MARKS[night.verdict] for night in nights),
        agent_parts.took_line(last),
        agent_parts.cost_line(last),
        sum(night.runs for night in nights),
        sum(night.done for night in nights),
        agent_parts.usual_seconds(last),
        agent_parts.spent_in(last),
    )


def _columns(
    context: PageContext, agents: list[Agent], pasts: dict[str, _Past], drawn: int
) -> list[Column[Agent]]:
    blank = _past([AgentNight("")] * NIGHTS, drawn)

    def past(agent: Agent) -> _Past:
        return pasts.get(agent.id, blank)

    def last_success(agent: Agent) -> TextType:
        if agent.last_success_at is None:
            return dim("never" if is_roomy else "–")
        return context.age(agent.last_success_at) + (" ago" if is_roomy else "")

    def done(agent: Agent) -> Text:
        return dim(f"{past(agent).done:,}/{past(agent).runs:,}" if past(agent).runs else "")

    def with_figure(line: Text, figure: str) -> Text:
        return line_of(line, " ", fit(figure, _FIGURE)) if is_roomy else line

    def nights(agent: Agent) -> Text:
        return past(agent).nights

    def took(agent: Agent) -> Text:
        return with_figure(past(agent).took, took_text(past(agent).seconds))

    def cost(agent: Agent) -> Text:
        return with_figure(past(agent).cost, cost_text(past(agent).amount))

    def following(agent: Agent) -> str:
        return next_in_words(agent, context.now)

    is_roomy = context.width >= _WITH_FIGURES
    ok_title, ok_width = ("last ok", 8) if is_roomy else ("ok", 4)
    chart_width = drawn + 1 + _FIGURE if is_roomy else drawn
    state_width = max([len("state "), *(_state(agent).cell_len for agent in agents)])
    return [
        Column("state", state_width, lambda agent: STATES.index(agent.state), _state),
        Column("agent", 0, lambda agent: agent.id, _name),
        Column(agent_parts.SPAN, NIGHTS, lambda agent: past(agent).done - past(agent).runs, nights),
        Column("done", 9, lambda agent: past(agent).done, done, right=True, needs=_WIDE),
        Column(ok_title, ok_width, lambda agent: -(agent.last_success_at or 0), last_success, right=True),
        Column("next", 6, lambda agent: agent.next_at or inf, following),
        Column("took", chart_width, lambda agent: -(past(agent).seconds or 0), took),
        Column("cost", chart_width, lambda agent: -past(agent).amount.usd, cost),
    ]


def _name(agent: Agent) -> Text:
    return joined([agent.id, dim("job" if agent.is_job else "")])


def _state(agent: Agent) -> Text:
    return badge(shown_state(agent))


def _why(context: PageContext, agents: list[Agent]) -> Panel[Agent] | None:
    """The table has no room for reasons."""

    def why(agent: Agent) -> Text:
        return joined([agent_parts.mute_of(context, agent), agent.reason])

    told = [agent for agent in agents if agent.muted_until or (agent.reason and agent.state != "running")]
    columns: list[Column[Agent]] = [
        Column("", 1, lambda agent: agent.state, lambda agent: _state(agent)[:1]),
        parts.name_column("agent", "id"),
        parts.cause_column(why),
    ]
    return Panel("Why", columns, told, headed=False, counted=False, weight=2) if told else None
