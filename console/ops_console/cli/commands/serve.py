import logging

import click

from ops_bus.home import Home
from ops_console.cli.errors import Failure
from ops_console.cli.options import examples
from ops_console.config import load_config


@click.command("serve", epilog=examples("serve"))
def command() -> None:
    """Run the service in the foreground. `up` does the same in the background."""
    from ops_bus.server.local import ServerError
    from ops_console.kernel.memory import ArchiveError
    from ops_console.service.serving import AlreadyServing, serve

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("ops_console").setLevel(logging.INFO)  # Libraries log URLs, which can hold secrets.
    home = Home.find()
    try:
        serve(home, load_config(home.config))
    except (AlreadyServing, ServerError, ArchiveError, OSError) as error:
        raise Failure(str(error)) from error
