"""What the calls on a leg cost the agent, with a real bus taking the events."""

import os
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

from anthropic.types import Message

import ops_agents
from ops_bus.home import HOME_VARIABLE, Home
from tests.benchmarks.figure import Figure
from tests.support import replies
from tests.support.bus import local_bus
from tests.support.paths import DOCS

PROSE = (DOCS / "own-agent.md").read_text()[:2000]
EVIDENCE = "POST /checkout answered 500 in 3 of 3 tries, each after about 2 s. " * 3


def measure():
    reply = replies.anthropic(
        replies.text(PROSE), replies.TOOL_USE, stop="tool_use", model="claude-sonnet-4-5"
    )
    sdk_reply = Message.model_validate(reply)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, {HOME_VARIABLE: folder}),
        local_bus(Home.at(Path(folder))),
        ops_agents.leg("bench") as leg,
    ):
        finding = median_seconds(lambda n: leg.finding(f"Checkout {n} fails", key=f"k{n}", evidence=EVIDENCE))
        yield Figure("leg.finding in a burst, median", finding * 1e6, "µs", at_most=100)
        alone = median_seconds(lambda n: leg.finding(f"Cart {n} fails", evidence=EVIDENCE), 60, pause=0.06)
        yield Figure("leg.finding with a sync of its own, median", alone * 1e3, "ms")
        yield Figure("leg.done, median", statistics.median(done_seconds() for _ in range(60)) * 1e3, "ms")
        for name, each in (("text", PROSE), ("a dict, priced", reply), ("an SDK object, priced", sdk_reply)):
            turn = median_seconds(lambda _, each=each: leg.turn(each))
            yield Figure(f"leg.turn for a 2 KB reply as {name}, median", turn * 1e3, "ms", at_most=1)


def done_seconds():
    """Its sync is the first of its outbox file, and so takes in the folder."""
    with ops_agents.leg("brief") as leg:
        return median_seconds(lambda _: leg.done(), 1)


def median_seconds(call, times=2000, pause=0):
    seconds = []
    for number in range(times):
        began = time.perf_counter()
        call(number)
        seconds.append(time.perf_counter() - began)
        if pause:
            time.sleep(pause)
    return statistics.median(seconds)
