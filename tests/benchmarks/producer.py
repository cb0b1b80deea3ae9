"""What the bus costs on an agent's host: a publish, a hook's post, and a sidecar with nothing to do."""

import asyncio
import shutil
import statistics
import subprocess
import tempfile
import time
from os import environ
from pathlib import Path

import psutil

from ops_bus.client.clients import Client
from ops_bus.events import codec
from ops_bus.events.findings import FindingRaised
from ops_bus.home import HOME_VARIABLE, Home
from ops_bus.outbox import post
from ops_bus.outbox_folder import OutboxFolder
from ops_bus.subjects import Role, Sender
from tests.benchmarks.figure import Figure
from tests.support.bus import linked, local_bus
from tests.support.watch import COMMAND

SCOUT = Sender(Role.AGENT, "scout")
FINDING = FindingRaised(title="Checkout returns 500", key="checkout-500", evidence="POST /checkout " * 8)
IDLE_SECONDS = 10


def measure():
    with tempfile.TemporaryDirectory() as folder, local_bus(home := Home.at(Path(folder))):
        yield from publishing(home)
        shutil.rmtree(OutboxFolder(home).shipped)  # Or the sidecar's resending would be timed in their place.
        command = [*COMMAND, "sidecar"]
        with subprocess.Popen(
            command, env={**environ, HOME_VARIABLE: folder}, stderr=subprocess.DEVNULL
        ) as sidecar:
            try:
                waits = asyncio.run(leftover_waits(home))
                yield Figure("A one-shot process's event reaches the stream, worst", max(waits) * 1e3, "ms")
                yield from idling(psutil.Process(sidecar.pid))
            finally:
                sidecar.terminate()


def publishing(home):
    with Client(SCOUT, home) as client:
        in_a_row, apart = publish_costs(client, pause=0), publish_costs(client, pause=0.005)
        yield Figure("publish, back to back, median", statistics.median(in_a_row), "µs", at_most=100)
        yield Figure("publish, back to back, p99", statistics.quantiles(in_a_row, n=100)[-1], "µs")
        # After a pause the processor's caches are cold, and the background thread must be woken.
        yield Figure("publish, 5 ms apart, median", statistics.median(apart), "µs")
        yield Figure("publish, 5 ms apart, p99", statistics.quantiles(apart, n=100)[-1], "µs")
        began = time.perf_counter()
        for _ in range(100_000):
            client.publish(FINDING)
        assert client.flush(120)
        yield Figure("A burst, published and stored", 100_000 / (time.perf_counter() - began), "events/s")


def publish_costs(client, pause):
    costs = []
    for _ in range(1000):
        began = time.perf_counter()
        client.publish(FINDING)
        costs.append((time.perf_counter() - began) * 1e6)
        if pause:
            time.sleep(pause)
    return costs


async def leftover_waits(home):
    waits = []
    async with linked(home) as link:
        log = await link.subscribe(SCOUT.log_subject)
        await link.flush()
        for _ in range(21):
            began = time.perf_counter()
            post(home, SCOUT, codec.encode(FINDING))
            await log.next_msg(60)
            waits.append(time.perf_counter() - began)
    return waits[1:]  # The first includes the sidecar's start.


def idling(process):
    process.cpu_percent()
    time.sleep(IDLE_SECONDS)
    yield Figure("Idle sidecar, processor", process.cpu_percent(), "% of core", at_most=2)
    yield Figure("Idle sidecar, memory", process.memory_info().rss / 1e6, "MB", at_most=100)
