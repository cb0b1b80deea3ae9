"""Draining a backlog: ops-console, Celery Flower and a bare loop from NATS to SQLite. Medians of three."""

import asyncio
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from ops_bus.events import codec
from ops_bus.home import Home
from ops_console.service.folding import LogReader
from ops_console.store.transaction import StreamMark
from tests.benchmarks.figure import Figure
from tests.benchmarks.flower_peer import flower_rates
from tests.benchmarks.traffic import Traffic, drain, fill
from tests.support.bus import linked, local_bus
from tests.support.watch import watching

RUNS, LEGS, EVENTS = 3, 500, 50_000


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        flower = median(flower_rates(folder, RUNS))
        yield Figure("Celery Flower over Redis", flower, "events/s")
        bare = median(bare_rate(Home.at(folder / f"bare-{run}")) for run in range(RUNS))
        yield Figure("A bare loop from NATS to SQLite, one event a message", bare, "events/s")
        for shape, pack, goal in (
            ("one event a message", Traffic.singly, 3),
            ("batched", Traffic.batched, 6),
        ):
            with watching(folder / pack.__name__, "") as watch:
                traffic = Traffic(LEGS)
                drain(watch, traffic.batched(traffic.starts()))
                drains = [drain(watch, pack(traffic, traffic.mix(EVENTS))) for _ in range(RUNS)]
            rate = median(each.rate for each in drains)
            yield Figure(f"ops-console, {shape}", rate, "events/s")
            yield Figure(
                "  its processor time for an event", median(each.cost for each in drains) * 1e6, "µs"
            )
            yield Figure("  against Flower", rate / flower, "times", at_least=goal)


def bare_rate(home):
    """Decodes, validates and stores each event, and applies no rule."""
    traffic = Traffic(LEGS)
    with local_bus(home), closing(sqlite3.connect(home.database)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE events (subject, run, body)"
        )
        asyncio.run(fill(home, traffic.singly(traffic.mix(EVENTS))))
        return EVENTS / asyncio.run(copy_stream(home, database))


async def copy_stream(home, database):
    async with linked(home) as link:
        await (feed := LogReader(link, StreamMark(), on_break=None)).open()
        began, copied = time.perf_counter(), 0
        while copied < EVENTS:
            assert await feed.wait(10)
            rows = []
            while delivery := await feed.take():
                (body,) = codec.decode_batch(delivery.payload).events
                rows.append((delivery.subject, codec.decode(body).run, bytes(body)))
            with database:
                database.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
            copied += len(rows)
        return time.perf_counter() - began
