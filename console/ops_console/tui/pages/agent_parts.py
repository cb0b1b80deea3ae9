"""What the Agents view and an agent's page both draw: its state, its nights and the cost by model."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from rich.text import Text

from ops_bus.formatting import format_count, format_duration
from ops_console.queries.agent_history import NIGHTS, AgentNight, Verdict
from ops_console.queries.agents import Agent
from ops_console.queries.spend import cost_in_words
from ops_console.rules.spend import NOTHING, Amount
from ops_console.tui.drawing.charts import Mark, bar, legend, sparkline
from ops_console.tui.drawing.lines import dim, toned
from ops_console.tui.layout.panel import Column, Panel
from ops_console.tui.reading.context import PageContext

SPAN = f"{NIGHTS} nights"
MARKS: dict[Verdict, Mark] = {
    "good": Mark("━", "good"),
    "bad": Mark("✖", "bad"),
    "mixed": Mark("◐", "warn"),
    "missed": Mark("○", "bad"),
    "running": Mark("●", "good"),
    "other": Mark("–", "dim"),
    "nothing": Mark("·", "faint"),
}
LEGEND = legend(
    {
        MARKS["good"]: "done",
        MARKS["bad"]: "failed",
        MARKS["mixed"]: "some of each",
        MARKS["missed"]: "missed",
        MARKS["running"]: "running",
    }
)
_BAR = 16


class _Model(NamedTuple):
    id: str
    amount: Amount


def shown_state(agent: Agent) -> str:
    """Trouble comes before a mute, and a mute before all else."""
    return "muted" if agent.muted_until and not agent.is_troubled else agent.state


def mute_of(context: PageContext, agent: Agent) -> Text:
    return toned(f"muted until {context.when(agent.muted_until)}" if agent.muted_until else "", "info")


def usual_seconds(nights: Sequence[AgentNight]) -> float | None:
    durations = [seconds for night in nights for seconds in night.durations]
    return median(durations) if durations else None


def spent_in(nights: Sequence[AgentNight]) -> Amount:
    return sum((night.amount for night in nights), NOTHING)


def took_line(nights: Sequence[AgentNight], cells: int = 1) -> Text:
    return sparkline([night.seconds for night in nights], "dim", cells)


def cost_line(nights: Sequence[AgentNight], cells: int = 1) -> Text:
    """A night whose cost is unknown is not drawn as a free one."""
    return sparkline([night.amount.usd or None for night in nights], "accent", cells)


def took_text(seconds: float | None) -> str:
    return "" if seconds is None else format_duration(seconds)


def cost_text(amount: Amount) -> str:
    return "" if amount == NOTHING else cost_in_words(amount)


def models_panel(by_model: Mapping[str, Amount]) -> Panel[_Model] | None:
    if not by_model:
        return None
    total = sum(by_model.values(), NOTHING)

    def share(model: _Model) -> Text:
        return bar(model.amount.usd / (total.usd or 1), _BAR, "accent")

    def tokens(model: _Model) -> Text:
        return dim(f"{format_count(model.amount.tokens.total)} tokens")

    columns: list[Column[_Model]] = [
        Column("model", 24, lambda each: each.id, snug=True),
        Column("cost", 9, lambda each: each.amount.usd, lambda each: cost_in_words(each.amount), right=True),
        Column("", _BAR, lambda each: each.amount.usd, share),
        Column("tokens", 12, lambda each: each.amount.tokens.total, tokens, right=True),
    ]
    models = [_Model(name, amount) for name, amount in by_model.items()]
    note = f"{cost_in_words(total)} in {SPAN}"
    return Panel("Cost by model", columns, models, note=note, headed=False, counted=False)
