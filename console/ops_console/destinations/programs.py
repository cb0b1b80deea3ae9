"""Destinations that are programs: the filing command, and Apprise for notices.

Each reads JSON on its standard input, and no shell runs it. Apprise has a process of its own so that it
can be timed out, and frees its memory.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ops_agents.jobs.commands import CommandRunner
from ops_bus.config.table import CommandLine
from ops_bus.config.work import CommandTable
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_console.destinations.contract import DeliveryReceipt, FiledFinding, Undelivered
from ops_console.text import strip_controls

Mood = Literal["info", "success", "warning"]

_APPRISE = (sys.executable, "-P", str(Path(__file__).with_name("apprise_process.py")))


async def file_by_command(
    home: Home, command: CommandLine, finding: FiledFinding, timeout: float
) -> DeliveryReceipt:
    """If the command's last line is a web address, that is where the finding now is."""
    output = await _run(home, command, finding, timeout)
    last = output.decode(errors="replace").strip().rpartition("\n")[2].strip()
    return DeliveryReceipt(last if re.fullmatch(r"https?://\S{1,2000}", last) else "")


def destination_name(url: str) -> str:
    """Tells addresses apart without giving one away, as `slack-k3fa`."""
    scheme = url.partition(":")[0].lower()
    return content_id(scheme, url)[: len(scheme) + 5]


async def notify(
    home: Home, url: str, title: str, body: str, mood: Mood, timeout: float, own_links: Sequence[str] = ()
) -> None:
    """What matters most belongs at the start of the title, which is the last to be cut."""
    text = {"title": strip_controls(title), "body": strip_controls(body), "own_links": list(own_links)}
    try:
        await _run(home, _APPRISE, {"url": url, "mood": mood, "timeout": float(timeout), **text}, timeout)
    except Undelivered as failure:  # That the sender is a process is no concern of the reader's.
        raise Undelivered(str(failure).removeprefix("exit status 1: ")) from None


async def _run(home: Home, command: CommandLine, data: object, timeout: float) -> bytes:
    result = await CommandRunner.of(CommandTable(), home).run(command, timeout, data)
    if result.error:
        raise Undelivered(result.error)
    return result.output
