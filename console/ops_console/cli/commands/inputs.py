"""`emit` and `mcp`: the ways to put JSON Lines and an agent's tool calls on the record."""

import os
from typing import TYPE_CHECKING, BinaryIO

import click

from ops_agents.bounded import PastLimit, numbered_lines
from ops_agents.legs.joining import AGENT, LegIdentity, joined
from ops_bus.home import Home
from ops_bus.subjects import checked_name
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import NAME, command
from ops_console.cli.output import to_json, warn

if TYPE_CHECKING:
    from ops_console.publishing import Emitter

MAX_BAD_IN_A_ROW = 100_000


@command(
    "emit",
    """emit --agent scout <<< '{"type": "finding", "title": "Checkout returns 500"}'""",
    "emit events.jsonl",
    "emit --schema",
    json=False,
)
@click.argument("file", type=click.File("rb"), default="-")
@click.option(
    "--agent",
    type=NAME,
    help='The agent to act as. Default: each line\'s "agent" field, or else `OPS_AGENT`.',
)
@click.option("--schema", is_flag=True, help="Print the JSON Schema of a line.")
def emit(file: BinaryIO, agent: str | None, schema: bool) -> None:
    """Publish events given as JSON Lines, in FILE or on standard input.

    A bad line is named and skipped, and makes the exit status 2. The status is 1 if an event was refused or
    could not be stored.
    """
    from ops_agents.adapters.json_lines import json_schema
    from ops_console.publishing import Emitter, Publisher

    if schema:
        click.echo(to_json(json_schema()))
        return
    with Publisher(Home.find()) as publisher:
        problems = _emit_lines(file, Emitter(publisher, agent))
        applied, refusals = publisher.result()
    if not applied and not refusals:
        warn(f"Queued: {publisher.client.trouble or 'no service on this host has applied the events yet'}")
    if problems:
        raise BadInput("\n".join([*refusals, *problems]))
    if refusals:
        raise Failure("\n".join(refusals))


def _emit_lines(file: BinaryIO, emitter: "Emitter") -> list[str]:
    """What was wrong with the input, if anything."""
    from ops_agents.adapters.json_lines import MAX_LINE_BYTES

    kept = skipped = in_a_row = 0
    problems = []
    try:
        for number, line in numbered_lines(file, MAX_LINE_BYTES):
            try:
                emitter.emit(line, number)
                kept, in_a_row = kept + 1, 0
            except ValueError as error:
                warn(f"{getattr(file, 'name', '<stdin>')}, line {number}: {error}")
                skipped, in_a_row = skipped + 1, in_a_row + 1
            if in_a_row == MAX_BAD_IN_A_ROW:
                raise PastLimit(f"{in_a_row:,} lines in a row are bad, so the rest is not read")
    except PastLimit as error:
        problems.append(str(error))
    return [*problems, f"skipped {skipped:,} of {kept + skipped:,} lines"] if skipped else []


@command("mcp", "mcp --agent site-check --scope example.org", json=False)
@click.option("--agent", type=NAME, help="The agent to act as. Inside a run, its agent.")
@click.option("--scope", help="What the agent works on. Inside a run, its scope.")
def mcp(agent: str | None, scope: str | None) -> None:
    """Serve findings, claims, challenges and the inbox as MCP tools, on standard input and output.

    It needs the `mcp` extra. Inside a run of the same agent, it joins that run.
    """
    from ops_agents.legs.context import checked_scope

    with Failure.instead_of(ImportError):
        from ops_agents.tools.server import recover_environment, serve

    recover_environment()
    if not (agent := agent or os.environ.get(AGENT)):
        raise click.UsageError("outside `ops-console run`, give --agent")
    run = joined()
    if run is None or run.agent != agent:
        run = LegIdentity(agent, run="")
    with BadInput.instead_of(ValueError):
        checked_name(agent)
        run.scope = checked_scope(run.scope if scope is None else scope)
    with BadInput.instead_of(PastLimit):
        serve(run)
