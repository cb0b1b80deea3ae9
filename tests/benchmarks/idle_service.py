"""A service with next to nothing to do: how soon it commits an event, and what it costs meanwhile."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from ops_bus.client.clients import Client
from ops_bus.events.findings import FindingRaised
from ops_bus.ids import finding_id
from ops_bus.subjects import APPLIED, Role, Sender
from ops_console.rules.findings.rows import Finding
from ops_console.store.record import Record
from tests.benchmarks.figure import Figure
from tests.support.bus import linked
from tests.support.faults import service_pid
from tests.support.watch import watching

SAMPLES, IDLE_SECONDS = 500, 20


def measure():
    with tempfile.TemporaryDirectory() as folder, watching(Path(folder), "") as watch:
        waits = asyncio.run(commit_waits(watch.home))
        yield Figure("From publish to commit, median", statistics.median(waits), "ms")
        yield Figure("From publish to commit, p99", statistics.quantiles(waits, n=100)[-1], "ms", at_most=20)
        service = psutil.Process(service_pid(watch))
        service.cpu_percent()
        time.sleep(IDLE_SECONDS)
        yield Figure("Idle service, processor", service.cpu_percent(), "% of core", at_most=2)
        yield Figure("Idle service, memory", service.memory_info().rss / 1e6, "MB", at_most=100)


async def commit_waits(home):
    """Through the client's outbox, until a reader that the service has woken finds the row."""
    waits = []
    async with linked(home) as link:
        commits = await link.subscribe(APPLIED)
        with Client(Sender(Role.AGENT, "scout"), home) as client, Record.at(home.database) as record:
            for key in map(str, range(SAMPLES)):
                await asyncio.sleep(0.03)
                began = time.perf_counter()
                client.publish(FindingRaised(title=key, key=key))
                while not record.get(Finding, finding_id("", key, key)):
                    await commits.next_msg(30)
                waits.append((time.perf_counter() - began) * 1e3)
    return waits
