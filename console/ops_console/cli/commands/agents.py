"""`agents`: how each agent stands, what it costs, and starting or muting one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

from ops_bus.config.file import BadConfig, read_config
from ops_bus.config.schema import Config
from ops_bus.events.watch import AgentMuted
from ops_bus.formatting import LOCAL, counted
from ops_bus.home import Home
from ops_console.cli.access import read, warn_if_stale, write
from ops_console.cli.agent_text import Reading, say_agent, say_agents, say_models
from ops_console.cli.commands.starts import start_job
from ops_console.cli.options import DURATION, group, since_option
from ops_console.cli.output import print_result, say, say_json, warn
from ops_console.queries.agent_tracks import Track, tracks_of
from ops_console.queries.agent_views import agent_details, agent_view, details_view
from ops_console.queries.agents import agent_names, check_name, standings
from ops_console.queries.spend import costs
from ops_console.rules.spend import NOTHING
from ops_console.store.errors import BadRecord

EMPTY = "No agents. Watch a command with `ops-console run`, or bring in history with `ops-console import`."


@contextmanager
def _reading() -> Iterator[Reading]:
    try:
        config = read_config(Home.find().config)
    except BadConfig as error:
        config = Config()
        warn(f"Agents that only the config file declares are left out: {error}")
    warn_if_stale()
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
    """See each agent's state and cost, or start or mute one. NAME must be given in full."""


@agents.subcommand("list", "agents list", "agents list --since 7d --json")
@since_option
@click.option("--limit", type=click.IntRange(0, 10**9), metavar="N", help="Only the first rows, this many.")
def list_agents(since: float | None, limit: int | None) -> None:
    """List every agent, those in trouble first.

    `--since` narrows the runs and the cost, but not the state. JSON keys: name, state, reason,
    last_success_at, next_at, muted_until, runs, done, running, cost_usd, known_usd (the part with a price),
    tokens, is_job, schedule, failing_scopes.
    """
    with _reading() as reading:
        record = reading.record
        tracks, spent = tracks_of(record, since), costs(record, since)
        found = standings(record, reading.config, tracks, reading.now)
    rows = [
        (each, tracks.get(each.id, Track()), spent.by_agent.get(each.id, NOTHING)) for each in found[:limit]
    ]
    say_json([agent_view(*row) for row in rows])
    if not found:
        say(EMPTY)
        return
    say(f"{counted(len(found), 'agent')}; runs and cost {reading.span(since)}\n")
    say_agents(reading, rows)
    say_models("Cost by model", spent.by_model)


@agents.subcommand("show", "agents show backup", "agents show backup --since 30d --limit 50")
@_name_argument
@since_option
@click.option(
    "--limit", type=click.IntRange(0, 10**9), default=10, show_default=True, help="How many runs to show."
)
def show(name: str, since: float | None, limit: int) -> None:
    """Show an agent's schedule, last 14 nights, causes of failure, cost by model and latest runs.

    The JSON adds nights, causes, models and run_list to the keys of `list`.
    """
    with _reading() as reading:
        record = reading.record
        check_name(record, reading.config, name)
        details = agent_details(record, reading.config, name, reading.now, since, limit)
        say_json(details_view(details))
        say_agent(reading, details, since)


@agents.subcommand("start", "agents start fixer")
@_name_argument
def start(name: str) -> None:
    """Start a job now, unless it has an open run. Its schedule does not move."""
    with _reading() as reading:
        check_name(reading.record, reading.config, name)
    start_job(name)


@agents.subcommand("mute", "agents mute backup --for 2d")
@_name_argument
@click.option("--for", "seconds", type=DURATION, required=True, help="How long, such as 8h or 2d.")
def mute(name: str, seconds: float) -> None:
    """Hide an agent's incidents for a time, except critical findings. Its runs are still recorded."""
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
