"""Agents as the commands print them."""

from typing import NamedTuple

from ops_bus.config.schema import Config
from ops_console.queries.agent_history import AgentNight, Cause, causes_of, recent_nights
from ops_console.queries.agent_tracks import Track, track_of
from ops_console.queries.agents import Agent, standing_of
from ops_console.queries.nights import ended_at
from ops_console.queries.runs import run_view
from ops_console.queries.spend import Costs, amount_view, costs
from ops_console.queries.views import View, fields, iso_time
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import Amount
from ops_console.store.record import Record


class AgentDetails(NamedTuple):
    """All that is shown of one agent."""

    agent: Agent
    track: Track
    costs: Costs
    nights: list[AgentNight]
    causes: list[Cause]
    runs: list[Run]  # The latest first.


def agent_details(
    record: Record, config: Config, name: str, now: float, since: float | None = None, limit: int = 0
) -> AgentDetails:
    """`since` narrows all but its state and its nights."""
    track = track_of(record, name, since)
    return AgentDetails(
        standing_of(record, config, name, track, now),
        track,
        costs(record, since, agent=name),
        recent_nights(record, now, name).of(name),
        causes_of(record, name, since),
        list(record.rows(Run, parent=name, since=since, newest_first=True, limit=limit)),
    )


def agent_view(agent: Agent, track: Track, amount: Amount) -> View:
    return {
        "name": agent.id,
        **fields(agent, "state last_success_at next_at"),
        **fields(track, "runs done"),
        **amount_view(amount),
        "muted_until": iso_time(agent.muted_until),
        **fields(agent, "reason running is_job"),
        "schedule": agent.schedule or None,
        "failing_scopes": [run.scope for run in agent.failing],
    }


def details_view(details: AgentDetails) -> View:
    return agent_view(details.agent, details.track, details.costs.total) | {
        "nights": [_night_view(night) for night in details.nights],
        "causes": [_cause_view(cause) for cause in details.causes],
        "models": [{"model": name, **amount_view(each)} for name, each in details.costs.by_model.items()],
        "run_list": [run_view(run) for run in details.runs],
    }


def _night_view(night: AgentNight) -> View:
    seconds = night.seconds and round(night.seconds, 1)
    return {
        **fields(night, "date verdict runs done bad missed"),
        "seconds": seconds,
        **amount_view(night.amount),
    }


def _cause_view(cause: Cause) -> View:
    return {
        "cause": cause.latest.why,
        **fields(cause, "fingerprint runs first_at"),
        "last_at": iso_time(ended_at(cause.latest)),
        "last_run": cause.latest.id,
    }
