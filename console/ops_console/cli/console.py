"""Bare `ops-console`: see that the watch is on, and open the UI."""

import sys

from ops_bus.home import Home
from ops_console.cli.errors import BadInput
from ops_console.cli.output import say, warn
from ops_console.health import find_service
from ops_console.service.launching import NotReady, start_service


def open_console(*, read_only: bool) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise BadInput("the console needs a terminal; try `ops-console report` or `ops-console --help`")
    from ops_console.tui.app import ConsoleApp

    home = Home.find()
    try:
        if not read_only:
            start_service(home)
    except NotReady as error:
        warn(str(error))  # The record can be read all the same.
    ConsoleApp(home, read_only=read_only).run()
    if find_service(home):
        say("The watch goes on in the background. `ops-console down` stops it.")
