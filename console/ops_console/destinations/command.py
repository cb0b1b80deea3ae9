"""A command that reads JSON on its standard input. No shell runs it."""

import re

import msgspec

from ops_agents.jobs.commands import Workplace
from ops_bus.config.work import CommandLine, CommandTable
from ops_bus.home import Home
from ops_console.destinations.case import Case
from ops_console.destinations.outcome import Receipt, Undelivered


async def hand_over(home: Home, command: CommandLine, case: Case, timeout: float) -> Receipt:
    """If the command's last line is a web address, that is where the finding now is."""
    output = await feed(home, command, case, timeout)
    last = output.decode(errors="replace").strip().rpartition("\n")[2].strip()
    return Receipt(last if re.fullmatch(r"https?://\S{1,2000}", last) else "")


async def feed(home: Home, command: CommandLine, data: object, timeout: float) -> bytes:
    workplace = Workplace.of(CommandTable(), home)
    result = await workplace.run(command, timeout, msgspec.json.encode(data) + b"\n")
    if result.error:
        raise Undelivered(result.error)
    return result.output
