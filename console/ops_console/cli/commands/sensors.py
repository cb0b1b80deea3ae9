"""`sensors`: the sensors' cadence and results, and the built-in sensor of pull requests."""

import json
import os
import re

import click
import msgspec

from ops_bus.events.tasks import DEFAULT_PRIORITY, LOWEST_PRIORITY, MAX_LINES
from ops_bus.formatting import format_duration
from ops_console.cli.access import read
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import group, ids_of, json_option
from ops_console.cli.output import print_details, say_json, say_rows
from ops_console.queries.sensors import sensor_details, sensor_views
from ops_console.rules.schedules.sensors import Sensor


@group("sensors", "sensors", "sensors show audit", invoke_without_command=True)
@json_option
@click.pass_context
def sensors(context: click.Context) -> None:
    """List the sensors, with how often each should run and how often it does."""
    if context.invoked_subcommand:
        return
    with read() as record, record.snapshot():
        rows = sensor_views(record)
    say_json(rows)
    for row in rows:
        row["actual"] = row["actual_seconds"] and f"every {format_duration(row['actual_seconds'])}"
    columns = ("name", "state", "schedule", "actual", "runs", "next_at", "reason")
    say_rows(rows, columns, empty="No sensor is in force. `ops-console up` starts the watch.")


@sensors.subcommand("show", "sensors show audit --limit 100")
@click.argument("name", shell_complete=ids_of("sensor"))
@click.option(
    "--limit", type=click.IntRange(min=0), default=20, show_default=True, help="How many results to show."
)
def show(name: str, limit: int) -> None:
    """Show a sensor and its results, the newest first."""
    with read() as record, record.snapshot():
        print_details(sensor_details(record, record.find(Sensor, name), limit))


@sensors.subcommand("github-prs", "sensors github-prs acme/site acme/api --priority 2", json=False)
@click.argument("repositories", metavar="OWNER/NAME...", nargs=-1, required=True)
@click.option(
    "--url",
    default="https://api.github.com/graphql",
    envvar="GITHUB_GRAPHQL_URL",
    show_default=True,
    help="The GraphQL endpoint.",
)
@click.option("--drafts", is_flag=True, help="Include drafts.")
@click.option(
    "--priority",
    type=click.IntRange(1, LOWEST_PRIORITY),
    default=DEFAULT_PRIORITY,
    help="The tasks' priority.",
)
@click.option("--done-when", default="The pull request has a review.", help="The tasks' closing condition.")
def github_prs(repositories: tuple[str, ...], url: str, drafts: bool, priority: int, done_when: str) -> None:
    """A ready-made sensor that prints a task for each open pull request. It needs `GITHUB_TOKEN`.

    The task of a pull request that was merged or closed is dropped.
    """
    from ops_agents.jobs.github import GitHubError, open_pull_requests, task_for

    if bad := [each for each in repositories if not re.fullmatch(r"[\w.-]+/[\w.-]+", each)]:
        raise BadInput(f"{bad[0]!r} is not OWNER/NAME")
    if not (token := os.environ.get("GITHUB_TOKEN", "").strip()):
        raise BadInput("the credential GITHUB_TOKEN is not set")
    errors, printed, is_whole = [], 0, True
    for repository in repositories:
        try:
            for pull in open_pull_requests(url, token, repository):
                if pull is None:
                    is_whole = False
                elif drafts or not pull.is_draft:
                    printed += 1
                    task = task_for(repository, pull, priority, done_when)
                    click.echo(json.dumps(msgspec.to_builtins(task)))
        except GitHubError as error:
            errors.append(f"{repository}: {error}")
    if errors:
        raise Failure("\n".join(errors))
    if is_whole and printed < MAX_LINES:  # One line more would fail the run.
        click.echo(json.dumps({"type": "scan_complete"}))
