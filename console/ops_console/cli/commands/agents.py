"""`agents`: how each agent stands, what it costs, and muting one."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import NamedTuple

import click

from ops_bus.config.file import BadConfig, read_config
from ops_bus.config.schema import Config
from ops_bus.events.watch import AgentMuted
from ops_bus.formatting import (
    DAY,
    LOCAL,
    Zone,
    counted,
    format_age,
    format_cost,
    format_count,
    format_day,
    format_duration,
    format_timestamp,
    format_weekday_clock,
)
from ops_bus.home import Home
from ops_console.cli.access import read, write
from ops_console.cli.options import DURATION, group, since_option
from ops_console.cli.output import print_result, say, say_json, say_table, warn
from ops_console.queries.agent_history import NIGHTS, duration_of
from ops_console.queries.agent_views import AgentDetails, agent_details, agent_view, details_view
from ops_console.queries.agents import Agent, Track, agent_names, check_name, end_of, standings, tracks_of
from ops_console.queries.spend import cost_in_words, costs
from ops_console.queries.watch import why_unknown
from ops_console.rules.runs.rows import Run
from ops_console.rules.spend import NOTHING, Amount
from ops_console.store.errors import BadRecord
from ops_console.store.record import Record
from ops_console.text import one_line

EMPTY = "No agents. Watch a command with `ops-console run`, or bring in history with `ops-console import`."
_MOST_CAUSES = 20


class Reading(NamedTuple):
    """One commit of the record, with this host's config and the time."""

    record: Record
    config: Config
    now: float
    zone: Zone

    def when(self, moment: float | None) -> str | None:
        if moment and abs(moment - self.now) < 6 * DAY:
            return format_weekday_clock(moment, self.zone)
        return format_day(moment, self.zone, year=True) if moment else None

    def stamp(self, moment: float | None) -> str | None:
        return format_timestamp(moment, self.zone) if moment else None

    def span(self, since: float | None) -> str:
        return "over all history" if since is None else f"since {format_timestamp(since, self.zone)}"


@contextmanager
def _reading() -> Iterator[Reading]:
    try:
        config = read_config(Home.find().config)
    except BadConfig as error:
        config = Config()
        warn(f"Agents that only the config file declares are left out: {error}")
    with read() as record, record.snapshot():
        night = record.policy().night
        yield Reading(
            record, config, max(time.time(), record.clock().now), night.zone if night.timezone else LOCAL
        )


def _names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    with suppress(BadRecord), read() as record:
        return [name for name in agent_names(record, Config()) if name.startswith(typed)]
    return []


_name_argument = click.argument("name", shell_complete=_names)


@group("agents", "agents list --since 7d", "agents show backup", "agents mute backup --for 2d")
def agents() -> None:
    """See how each agent stands and what it costs, or mute one."""


@agents.subcommand("list", "agents list", "agents list --since 7d --json")
@since_option
@click.option("--limit", type=click.IntRange(0, 10**9), metavar="N", help="Only the first rows, this many.")
def list_agents(since: float | None, limit: int | None) -> None:
    """List every agent, those in trouble first. --since narrows the runs and the cost, and not the state."""
    with _reading() as reading:
        record = reading.record
        tracks, spent = tracks_of(record.rows(Run), since), costs(record, since)
        found = standings(record, reading.config, tracks, reading.now)
        _warn_if_stale(record)
    rows = [
        (each, tracks.get(each.id, Track()), spent.by_agent.get(each.id, NOTHING)) for each in found[:limit]
    ]
    say_json([agent_view(*row) for row in rows])
    if not found:
        say(EMPTY)
        return
    say(f"{counted(len(found), 'agent')}; runs and cost {reading.span(since)}\n")
    header = ["NAME", "STATE", "LAST OK", "NEXT", "RUNS", "DONE", "COST", "REASON"]
    say_table(header, [_cells(reading, *row) for row in rows])
    _say_models("Cost by model", spent.by_model)


def _cells(reading: Reading, agent: Agent, track: Track, amount: Amount) -> list[object]:
    muted = f"[muted until {reading.when(agent.muted_until)}] " if agent.muted_until else ""
    success = f"{format_age(agent.last_success_at, reading.now)} ago" if agent.last_success_at else "never"
    counts = [track.runs, track.done, _cost(amount)]
    return [agent.id, agent.state, success, reading.when(agent.next_at), *counts, muted + agent.reason]


def _cost(amount: Amount) -> str | None:
    return None if amount == NOTHING else cost_in_words(amount)


def _warn_if_stale(record: Record) -> None:
    if why := why_unknown(Home.find(), record):
        warn(f"This may be out of date: {why}.")


@agents.subcommand("show", "agents show backup", "agents show backup --since 30d --limit 50")
@_name_argument
@since_option
@click.option(
    "--limit", type=click.IntRange(0, 10**9), default=10, show_default=True, help="The latest runs."
)
def show(name: str, since: float | None, limit: int) -> None:
    """Show an agent with its schedule, nights, causes of failure, cost by model and latest runs."""
    with _reading() as reading:
        record = reading.record
        check_name(record, reading.config, name)
        details = agent_details(record, reading.config, name, reading.now, since, limit)
        _warn_if_stale(record)
    say_json(details_view(details))
    _say_facts(reading, details, since)
    _say_nights(details)
    _say_trouble(reading, details, since)
    _say_models(f"Cost by model {reading.span(since)}", details.costs.by_model)
    _say_runs(reading, details)


def _say_facts(reading: Reading, details: AgentDetails, since: float | None) -> None:
    agent, track = details.agent, details.track
    facts = {
        "name": agent.id,
        "state": agent.state,
        "reason": one_line(agent.reason),
        "muted until": reading.stamp(agent.muted_until),
        "last success": reading.stamp(agent.last_success_at) or "never",
        "schedule": agent.schedule or "none",
        "next run": reading.stamp(agent.next_at),
        "runs": f"{track.runs:,} {reading.span(since)}, {track.done:,} done",
        "cost": _cost(details.costs.total) or "none reported",
    }
    say("\n".join(f"{label:<12}  {value}" for label, value in facts.items() if value))


def _say_section(title: str, header: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        say(f"\n{title}")
        say_table(header.upper().split(), rows)


def _say_nights(details: AgentDetails) -> None:
    rows = [
        (
            *attrgetter("date", "verdict", "runs", "done", "bad", "missed")(each),
            _took(each.seconds),
            _cost(each.amount),
        )
        for each in reversed(details.nights)
        if each.verdict != "nothing"
    ]
    _say_section(f"The last {NIGHTS} nights", "night verdict runs done bad missed took cost", rows)
    if not rows:
        say(f"\nIt began no run in the last {NIGHTS} nights.")


def _say_trouble(reading: Reading, details: AgentDetails, since: float | None) -> None:
    if any(run.scope for run in details.agent.failing):
        scopes = [(run.id, reading.when(end_of(run)), run.scope, run.why) for run in details.agent.failing]
        _say_section("Scopes that are still failing", "run last scope cause", scopes)
    causes = [
        (
            each.latest.id,
            each.runs,
            reading.when(each.first_at),
            reading.when(end_of(each.latest)),
            each.latest.why,
        )
        for each in details.causes
    ]
    title = f"Causes of failure {reading.span(since)}"
    title += (
        f" (the commonest {_MOST_CAUSES} of {len(causes):,}; --json has all)" if causes[_MOST_CAUSES:] else ""
    )
    _say_section(title, "latest runs first last cause", causes[:_MOST_CAUSES])


def _say_models(title: str, by_model: Mapping[str, Amount]) -> None:
    rows = [(name, cost_in_words(each), format_count(each.tokens.total)) for name, each in by_model.items()]
    _say_section(title, "model cost tokens", rows)


def _say_runs(reading: Reading, details: AgentDetails) -> None:
    rows = [
        (run.id, reading.stamp(run.at), run.state, _took(duration_of(run)), _cost_of_run(run), run.why)
        for run in details.runs
    ]
    _say_section("Latest runs", "id began state took cost reason", rows)


def _cost_of_run(run: Run) -> str | None:
    return format_cost(run.cost_usd) if run.tokens.total or run.cost_usd is not None else None


def _took(seconds: float | None) -> str | None:
    return None if seconds is None else format_duration(seconds)


@agents.subcommand("mute", "agents mute backup --for 2d")
@_name_argument
@click.option("--for", "seconds", type=DURATION, required=True, help="How long, such as 8h or 2d.")
def mute(name: str, seconds: float) -> None:
    """Silence an agent's incidents for a time. Its runs are still recorded, and its state stays true."""
    _set_mute(name, float(seconds))


@agents.subcommand("unmute", "agents unmute backup")
@_name_argument
def unmute(name: str) -> None:
    """End a mute. The incidents that it held back need you again."""
    _set_mute(name, 0)


def _set_mute(name: str, seconds: float) -> None:
    with _reading() as reading:
        check_name(reading.record, reading.config, name)
    if not write(AgentMuted(agent=name, seconds=seconds)):
        print_result({"name": name, "state": "queued"}, f"{name}  queued")
        return
    with read() as record, record.snapshot():
        details = agent_details(record, reading.config, name, max(time.time(), record.clock().now))
    row = agent_view(details.agent, details.track, details.costs.total)
    until = reading.stamp(details.agent.muted_until)
    print_result(row, f"{name}  muted until {until}" if until else f"{name}  not muted")
