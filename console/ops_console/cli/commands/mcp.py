"""`mcp`: the agents' tools as an MCP server."""

import os

import click

from ops_agents.legs.joining import AGENT, LegIdentity, joined
from ops_bus.subjects import checked_name
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import NAME, examples


@click.command("mcp", epilog=examples("mcp --agent site-check --scope example.org"))
@click.option("--agent", type=NAME, help="Who speaks. Inside a run, its agent.")
@click.option("--scope", help="What the agent works on. Inside a run, its scope.")
def command(agent: str | None, scope: str | None) -> None:
    """Serve findings, claims, challenges and the inbox as MCP tools.

    An MCP client starts this, and speaks to it on standard input and output. Inside a run of the same
    agent, it joins that run.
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
    serve(run)
