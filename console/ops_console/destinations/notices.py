"""Notices, through Apprise. It runs in a process of its own, which can be timed out and frees its memory."""

import sys
from pathlib import Path
from typing import Literal

from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_console.destinations.command import feed
from ops_console.destinations.outcome import Undelivered
from ops_console.text import break_mentions, strip_controls

Mood = Literal["info", "success", "warning"]

_SENDER = (sys.executable, "-P", str(Path(__file__).with_name("apprise_process.py")))


def name_of(url: str) -> str:
    """Tells addresses apart without giving one away, as `slack-k3fa`."""
    scheme = url.partition(":")[0].lower()
    return content_id(scheme, url)[: len(scheme) + 5]


async def notify(home: Home, url: str, title: str, body: str, mood: Mood, timeout: float) -> None:
    text = {"title": break_mentions(strip_controls(title)), "body": break_mentions(strip_controls(body))}
    try:
        await feed(home, _SENDER, {"url": url, "mood": mood, "timeout": float(timeout), **text}, timeout)
    except Undelivered as failure:  # That the sender is a process is no concern of the reader's.
        raise Undelivered(str(failure).removeprefix("exit status 1: ")) from None
