"""50,000 live legs at the default heartbeat, for longer than it takes to be declared lost."""

import asyncio
import tempfile
import time
from pathlib import Path

import psutil

from ops_bus.config.schema import Config
from ops_console.rules.runs.rows import Run
from ops_console.store.record import Record
from tests.benchmarks.figure import Figure
from tests.benchmarks.traffic import Traffic, drain, processor_seconds
from tests.support.bus import linked
from tests.support.faults import service_pid
from tests.support.timeline import incidents
from tests.support.watch import watching

LEGS, SECONDS = 50_000, 110
RATE = LEGS / Config().legs.heartbeat / 0.8
STEP = 0.002  # Real heartbeats do not come in convenient bursts.


def measure():
    with tempfile.TemporaryDirectory() as folder, watching(Path(folder), "") as watch:
        traffic, service = Traffic(LEGS), psutil.Process(service_pid(watch))
        starts, messages = traffic.batched(traffic.starts()), traffic.singly(traffic.mix(int(RATE * SECONDS)))
        drain(watch, starts)
        used, began = processor_seconds(service), time.monotonic()
        peak = asyncio.run(send_steadily(watch.home, messages, service))
        share = (processor_seconds(service) - used) / (time.monotonic() - began)
        with Record.at(watch.home.database) as record:
            lag, running = time.time() - record.clock().now, record.count_by_state(Run)["running"]
        yield Figure(
            f"Legs still running after {SECONDS} s at {RATE:,.0f} events/s", running, "legs", at_least=LEGS
        )
        yield Figure("Legs ever declared lost", len(incidents(watch, "lost")), "legs", at_most=0)
        yield Figure("Lag at the end", lag, "s", at_most=5)
        yield Figure("Service, processor", share * 100, "% of core", at_most=70)
        yield Figure("Service, peak memory", peak / 1e6, "MB", at_most=400)


async def send_steadily(home, messages, service):
    """Returns the service's peak memory."""
    async with linked(home) as link:
        began, peak = time.monotonic(), 0
        for number, (subject, payload) in enumerate(messages):
            if began + number / RATE > time.monotonic():
                await asyncio.sleep(STEP)
            await link.publish(subject, payload)
            if number % 500 == 0:
                peak = max(peak, service.memory_info().rss)
        await link.flush()
        return peak
