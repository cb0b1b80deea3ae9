import click

from ops_agents.joining import Joined, joined
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import agent_option, examples


@click.command("mcp", epilog=examples("mcp --agent site-check --scope example.org"))
@agent_option
@click.option("--scope", help="What the agent works on. Inside a run, its scope.")
def command(agent: str, scope: str | None) -> None:
    """Serve findings, claims, challenges and the inbox as MCP tools.

    An MCP client starts this, and speaks to it on standard input and output. Inside a run of the same
    agent, it joins that run.
    """
    from ops_agents.legs.origin import checked_scope

    try:
        from ops_agents.tools._server import serve
    except ImportError as error:
        raise Failure(str(error)) from error

    run = joined()
    if run is None or run.agent != agent:
        run = Joined(agent, run="")
    try:
        run.scope = checked_scope(run.scope if scope is None else scope)
    except ValueError as error:
        raise BadInput(str(error)) from error
    serve(run)
