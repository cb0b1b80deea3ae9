"""How many model spans the OTLP receiver takes on one core, and what a long run does to its memory."""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import httpx
import psutil

from ops_agents.telemetry.arrivals import receiver_url
from ops_agents.telemetry.otlp.request import JSON, PROTOBUF
from ops_console.rules.runs.rows import Run
from tests.benchmarks.figure import Figure
from tests.support.processes import eventually
from tests.support.telemetry import Trace, encoded, export
from tests.support.watch import Watch

CONFIG = '[otlp]\nlisten = "127.0.0.1:0"\n'
RUNS, TURNS, BATCH = 2000, 5, 512
LONG_RUN, WARM = 1000, 100


def measure():
    for encoding, name in ((PROTOBUF, "protobuf"), (JSON, "JSON")):
        yield Figure(
            f"model spans, each with a tool span, {name}",
            rate(encoding, runs_with_tools()),
            "a second",
            at_least=2000,
        )
    yield Figure("bare model spans, protobuf", rate(PROTOBUF, bare_calls()), "a second", at_least=2000)
    yield from long_run()


def runs_with_tools():
    for number in range(RUNS):
        trace = Trace(f"Check the pages of shop {number}.", at=time.time())
        for page in range(TURNS - 1):
            yield trace.chat("I will fetch the next page.", calls=[f"/{number}/{page}"])
            yield trace.tool(
                f"/{number}/{page}", f"200 OK: page {page} of shop {number} has its title and its cart."
            )
        yield trace.chat(f"All pages of shop {number} are up.")
        yield trace.root()


def bare_calls():
    for number in range(RUNS * TURNS):
        yield Trace(f"Sort ticket {number}.", bare=True, at=time.time() + number).chat(
            f"Ticket {number} is about billing."
        )


def rate(encoding, spans):
    """From the first request to the last answer. The service then has to find every turn in the outbox."""
    bodies = [encoded(export(*batch), encoding) for batch in iter(lambda: list(islice(spans, BATCH)), [])]
    with receiver() as (watch, sidecar, post):
        began = time.perf_counter()
        for body in bodies:
            post(body, encoding)
        took = time.perf_counter() - began
        sidecar.kill()
        expect_turns(watch, RUNS * TURNS)
    return RUNS * TURNS / took


def long_run():
    trace, sent, sizes = Trace(at=time.time()), 0, []
    with receiver() as (watch, sidecar, post):
        for turn in range(LONG_RUN):
            spans = trace.fetch(
                f"/page/{turn}", f"200 OK {turn} " + "The page has its title and its cart. " * 27
            )
            post(body := encoded(export(*spans), PROTOBUF), PROTOBUF)
            sent += len(body)
            sizes.append(sidecar.memory_info().rss / 2**20)
        sidecar.kill()
        expect_turns(watch, LONG_RUN)
    yield Figure(f"sent by a run of {LONG_RUN:,} turns that repeats its history", sent / 2**20, "MB")
    yield Figure(f"the sidecar's memory after {WARM} of them", sizes[WARM], "MB")
    yield Figure("its growth from there, at the highest", max(sizes) - sizes[WARM], "MB", at_most=20)


@contextmanager
def receiver():
    """A sidecar on one core, with no bus, so that the rules take none of its time."""
    with tempfile.TemporaryDirectory() as folder, httpx.Client(timeout=60, trust_env=False) as client:
        watch = Watch(Path(folder), CONFIG)
        with watch.spawn("sidecar", stderr=subprocess.DEVNULL, preexec_fn=on_one_core) as sidecar:

            def post(body, encoding):
                client.post(
                    f"{url}/v1/traces", content=body, headers={"content-type": encoding}
                ).raise_for_status()

            try:
                url = eventually(lambda: receiver_url(watch.home))
                post(b"", PROTOBUF)  # It has loaded its prices.
                yield watch, psutil.Process(sidecar.pid), post
            finally:
                sidecar.kill()
                watch.down()


def on_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def expect_turns(watch, count):
    watch.up()
    eventually(lambda: sum(run.turns for run in watch.rows(Run)) == count, 120)
