"""A command that reads JSON on its standard input. No shell runs it."""

import re
import sys
from pathlib import Path
from typing import Literal

import msgspec

from ops_agents.jobs.commands import CommandRunner
from ops_bus.config.work import CommandLine, CommandTable
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_console.destinations.contract import DeliveryReceipt, FiledFinding, Undelivered
from ops_console.text import break_mentions, strip_controls


async def file_by_command(
    home: Home, command: CommandLine, case: FiledFinding, timeout: float
) -> DeliveryReceipt:
    """If the command's last line is a web address, that is where the finding now is."""
    output = await feed(home, command, case, timeout)
    last = output.decode(errors="replace").strip().rpartition("\n")[2].strip()
    return DeliveryReceipt(last if re.fullmatch(r"https?://\S{1,2000}", last) else "")


async def feed(home: Home, command: CommandLine, data: object, timeout: float) -> bytes:
    workplace = CommandRunner.of(CommandTable(), home)
    result = await workplace.run(command, timeout, msgspec.json.encode(data) + b"\n")
    if result.error:
        raise Undelivered(result.error)
    return result.output


Mood = Literal["info", "success", "warning"]

_SENDER = (sys.executable, "-P", str(Path(__file__).with_name("apprise_process.py")))


def destination_name(url: str) -> str:
    """Tells addresses apart without giving one away, as `slack-k3fa`."""
    scheme = url.partition(":")[0].lower()
    return content_id(scheme, url)[: len(scheme) + 5]


async def notify(home: Home, url: str, title: str, body: str, mood: Mood, timeout: float) -> None:
    text = {"title": break_mentions(strip_controls(title)), "body": break_mentions(strip_controls(body))}
    try:
        await feed(home, _SENDER, {"url": url, "mood": mood, "timeout": float(timeout), **text}, timeout)
    except Undelivered as failure:  # That the sender is a process is no concern of the reader's.
        raise Undelivered(str(failure).removeprefix("exit status 1: ")) from None
