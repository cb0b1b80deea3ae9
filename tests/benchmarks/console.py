"""The console on a real pseudo-terminal, with 100,000 runs stored and 1,000 legs live on a real bus."""

import itertools
import random
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from ops_bus.client.clients import Client
from ops_bus.events.findings import FindingRaised
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, StatusChanged, TurnTaken
from ops_bus.events.watch import Tick
from ops_bus.subjects import Role, Sender
from ops_console.rules.runs.rows import Leg
from tests.benchmarks.figure import Figure
from tests.support.processes import eventually
from tests.support.terminal import on_terminal
from tests.support.timeline import Timeline
from tests.support.turns import measure_turn
from tests.support.watch import COMMAND, Watch

STORED, LIVE, AGENTS, NIGHTS = 100_000, 1000, 20, 30
HEARTBEAT = 15
BATCH = 50
PRESSES, EVENTS, QUIET_SECONDS = 200, 40, 15


def store_history(home):
    """A month of short runs up to now. Its last night has not been acknowledged, as on any morning."""
    timeline = Timeline(start=time.time() - NIGHTS * 86400 - 60, path=home.database)
    for first in range(0, STORED, BATCH):
        runs = [f"stored-{number}" for number in range(first, first + BATCH)]
        events = [each for run in runs for each in (LegStarted(run=run), LegEnded(run=run, outcome="done"))]
        timeline.agent(f"agent-{first // BATCH % AGENTS}", *events)
        timeline.sleep(NIGHTS * 86400 * BATCH / STORED)
        timeline.service(Tick())
        timeline.commit()
    timeline.record.connection.close()


@contextmanager
def live_legs(watch):
    """Each beats as often as the defaults say, and takes a turn with every fourth beat."""
    stopping, began = threading.Event(), time.monotonic()
    turn = measure_turn("text", text="Still at it.")

    def keep_beating(client):
        for count, number in enumerate(itertools.cycle(range(LIVE))):
            if stopping.wait(began + count * HEARTBEAT / LIVE - time.monotonic()):
                return
            client.beat(Heartbeat(run=f"live-{number}", elapsed=time.monotonic() - began, budget=1800))
            if count % 4 == count // LIVE % 4:
                client.publish(TurnTaken(run=f"live-{number}", turn=turn))

    with Client(Sender(Role.AGENT, "fleet"), watch.home) as client:
        for number in range(LIVE):
            client.publish(LegStarted(run=f"live-{number}", budget=1800))
        eventually(lambda: len(watch.rows(Leg, state="running")) == LIVE)
        beating = threading.Thread(target=keep_beating, args=[client])
        beating.start()
        try:
            yield client
        finally:
            stopping.set()
            beating.join()


def key_delays(terminal):
    """Each press changes the position that the panel shows in its bottom border."""
    for position in range(2, PRESSES + 2):
        terminal.drain(random.uniform(0.02, 0.06))
        pressed = time.monotonic()
        terminal.type("j")
        yield 1000 * (terminal.expect(f"{position}/1,000") - pressed)


def event_delays(terminal, client):
    for number in range(EVENTS):
        terminal.drain(random.uniform(0.1, 0.4))
        sent = time.monotonic()
        client.publish(StatusChanged(run="live-0", status="needs_you", reason=f"probe {number}."))
        yield 1000 * (terminal.expect(f"probe {number}.") - sent)


def share_of_core(terminal):
    process = psutil.Process(terminal.process.pid)
    process.cpu_percent()
    terminal.drain(QUIET_SECONDS)
    return process.cpu_percent()


def percentile(values, rank):
    return statistics.quantiles(values, n=100, method="inclusive")[rank - 1]


def figures_of(view, terminal, client):
    keys = list(key_delays(terminal))
    yield Figure(f"{view}: key to paint, p50", percentile(keys, 50), "ms", at_most=30)
    yield Figure(f"{view}: key to paint, p99", percentile(keys, 99), "ms", at_most=100)
    terminal.type("g")
    events = list(event_delays(terminal, client))
    yield Figure(f"{view}: event to screen, p50", percentile(events, 50), "ms")
    yield Figure(f"{view}: event to screen, p95", percentile(events, 95), "ms", at_most=250)
    yield Figure(f"{view}: CPU with no key pressed", share_of_core(terminal), "% core", at_most=10)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        watch = Watch(Path(folder), "")
        store_history(watch.home)
        try:
            watch.up()
            with live_legs(watch) as client:
                client.publish(FindingRaised(title="Something to list"))
                yield from _measure_console(watch, client)
        finally:
            watch.down()


def _measure_console(watch, client):
    # An installed package has its bytecode. A checkout gets it from a first start.
    environment = watch.environment | {"PYTHONDONTWRITEBYTECODE": ""}
    with on_terminal(COMMAND, environment) as terminal:
        terminal.expect("1/1,000")
    started = time.monotonic()
    with on_terminal(COMMAND, environment) as terminal:
        yield Figure("first paint", terminal.expect("1/1,000") - started, "s", at_most=1.5)
        terminal.type(":legs\r")
        terminal.drain(2)
        yield from figures_of("Tonight", terminal, client)
        terminal.type("2")
        terminal.drain(1)
        yield from figures_of("Runs", terminal, client)
        yield Figure(
            "memory", psutil.Process(terminal.process.pid).memory_info().rss / 1e6, "MB", at_most=200
        )
