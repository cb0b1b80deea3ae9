import click

from ops_bus.home import Home
from ops_console.cli.options import examples
from ops_console.cli.output import say
from ops_console.service.launching import stop_service


@click.command("down", epilog=examples("down"))
def command() -> None:
    """Stop the service and the local bus. Agents work on, and their events wait on disk."""
    say("The watch is off." if stop_service(Home.find()) else "The watch was not running.")
