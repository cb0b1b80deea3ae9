"""Agents as text for people, in tables that fit 80 columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ops_bus.config.schema import Config
from ops_bus.formatting import (
    Zone,
    counted,
    format_age,
    format_cost,
    format_count,
    format_duration,
    format_timestamp,
)
from ops_console.cli.output import say, say_table
from ops_console.queries.agent_history import NIGHTS
from ops_console.queries.agent_tracks import Track
from ops_console.queries.agent_views import AgentDetails
from ops_console.queries.agents import Agent, job_in_words, next_in_words
from ops_console.queries.nights import ended_at
from ops_console.queries.runs import time_taken
from ops_console.queries.spend import cost_in_words
from ops_console.queries.tries import Retries, endings_of, story_of
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import NOTHING, Amount
from ops_console.store.record import Record
from ops_console.text import one_line

_MOST_CAUSES = 20


class Reading(NamedTuple):
    """One commit of the record, with this host's config and the time."""

    record: Record
    config: Config
    now: float
    zone: Zone

    def ago(self, moment: float | None) -> str:
        return f"{format_age(moment, self.now)} ago" if moment else "never"

    def stamp(self, moment: float | None) -> str | None:
        return format_timestamp(moment, self.zone) if moment else None

    def span(self, since: float | None) -> str:
        return "over all history" if since is None else f"since {format_timestamp(since, self.zone)}"


def say_agents(reading: Reading, rows: Sequence[tuple[Agent, Track, Amount]]) -> None:
    """Reasons stand below the table, where they are not cut."""
    cells = [
        (
            agent.id,
            f"{agent.state}, muted" if agent.muted_until else agent.state,
            reading.ago(agent.last_success_at),
            _next(agent, reading.now),
            track.runs,
            track.done,
            _cost(amount),
        )
        for agent, track, amount in rows
    ]
    say_table(["NAME", "STATE", "LAST OK", "NEXT", "RUNS", "DONE", "COST"], cells)
    if remarks := [_remark(reading, agent) for agent, _, _ in rows if agent.reason or agent.muted_until]:
        say("\n".join(["", *remarks]))


def _next(agent: Agent, now: float) -> str | None:
    when = next_in_words(agent, now)
    return ", ".join(filter(None, ["job", when])) if agent.is_job else when or None


def _remark(reading: Reading, agent: Agent) -> str:
    muted = f"[muted until {reading.stamp(agent.muted_until)}] " if agent.muted_until else ""
    return one_line(f"{agent.id}: {muted}{agent.reason}")


def say_models(title: str, by_model: Mapping[str, Amount]) -> None:
    rows = [(name, cost_in_words(each), format_count(each.tokens.total)) for name, each in by_model.items()]
    _say_section(title, "model cost tokens", rows)


def say_agent(reading: Reading, details: AgentDetails, since: float | None) -> None:
    _say_facts(reading, details, since)
    _say_nights(details)
    _say_failing_scopes(reading, details.agent)
    _say_causes(reading, details, since)
    say_models(f"Cost by model {reading.span(since)}", details.costs.by_model)
    retries = Retries(reading.record, min((run.at for run in details.runs), default=reading.now))
    rows = [_run_cells(reading, run, retries) for run in details.runs]
    _say_section("Latest runs", "id began state took cost reason", rows)


def _say_facts(reading: Reading, details: AgentDetails, since: float | None) -> None:
    agent, track = details.agent, details.track
    facts = {
        "name": agent.id,
        "state": agent.state,
        "reason": one_line(agent.reason),
        "muted until": reading.stamp(agent.muted_until),
        "last success": reading.stamp(agent.last_success_at) or "never",
        "job": agent.is_job and job_in_words(agent, f"`ops-console agents start {agent.id}`"),
        "schedule": agent.schedule or "none",
        "next run": reading.stamp(agent.next_at),
        "runs": f"{track.runs:,} {reading.span(since)}, {track.done:,} done",
        "cost": _cost(details.costs.total) or "none reported",
    }
    say("\n".join(f"{label:<12}  {value}" for label, value in facts.items() if value))


def _say_nights(details: AgentDetails) -> None:
    rows = [
        (
            each.date,
            each.verdict,
            each.runs,
            each.done,
            each.bad,
            each.missed,
            _took(each.seconds),
            _cost(each.amount),
        )
        for each in reversed(details.nights)
        if each.verdict != "nothing"
    ]
    _say_section(f"The last {NIGHTS} nights", "night verdict runs done bad missed took cost", rows)
    if not rows:
        say(f"\nIt began no run in the last {NIGHTS} nights.")


def _say_failing_scopes(reading: Reading, agent: Agent) -> None:
    if any(run.scope for run in agent.failing):
        rows = [(run.id, reading.ago(ended_at(run)), run.scope, run.why) for run in agent.failing]
        _say_section("Scopes that are still failing", "run last scope cause", rows)


def _say_causes(reading: Reading, details: AgentDetails, since: float | None) -> None:
    title = f"Causes of failure {reading.span(since)}"
    if details.causes[_MOST_CAUSES:]:
        title += f" ({_MOST_CAUSES} of {counted(len(details.causes), 'cause')}; --json has all)"
    rows = [
        (latest.id, runs, reading.ago(first_at), reading.ago(ended_at(latest)), latest.why)
        for _, runs, first_at, latest in details.causes[:_MOST_CAUSES]
    ]
    _say_section(title, "latest runs first last cause", rows)


def _say_section(title: str, header: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        say(f"\n{title}")
        say_table(header.upper().split(), rows)


def _run_cells(reading: Reading, run: Run, retries: Retries) -> list[object]:
    took = _took(time_taken(reading.record, run, reading.now))
    cost = format_cost(run.cost_usd) if run.tokens.total or run.cost_usd is not None else None
    return [
        run.id,
        reading.ago(run.at),
        run.state,
        took,
        cost,
        " · ".join(story_of(run, retries, endings_of(reading.record, run))),
    ]


def _cost(amount: Amount) -> str | None:
    return None if amount == NOTHING else cost_in_words(amount)


def _took(seconds: float | None) -> str | None:
    return None if seconds is None else format_duration(seconds)
