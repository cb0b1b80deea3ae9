"""The console on a real pseudo-terminal, with 1,000 legs live on a real bus.

First with 100,000 short runs stored, and then in every view over a year of history. `OPS_YEAR` names
a year that was kept, which is copied.
"""

import itertools
import os
import random
import shutil
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from ops_bus.client.clients import Client
from ops_bus.events.findings import ChallengeRaised, FindingRaised
from ops_bus.events.labels import HookFired
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, StatusChanged, TurnTaken
from ops_bus.events.tasks import TaskAdded
from ops_bus.events.watch import Tick
from ops_bus.subjects import Role, Sender
from ops_console.publishing import operator
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Leg
from tests.benchmarks.figure import Figure
from tests.support.processes import eventually
from tests.support.search import keep_output
from tests.support.terminal import on_terminal
from tests.support.timeline import Timeline
from tests.support.turns import measure_turn
from tests.support.watch import COMMAND, Watch
from tests.support.year import CONFIG, Year

STORED, LIVE, AGENTS, NIGHTS = 100_000, 1000, 20, 30
HEARTBEAT = 15
BATCH = 50
PRESSES, EVENTS, QUIET_SECONDS = 200, 40, 15
ROWS = 60  # Of each kind that the year has none of.
A_ROUND = 25  # Presses from the top of a list, which is fewer than any list has rows.
PRINTED = 20_000  # Lines.
# Each place in the year: its name, what is typed after `:`, and a text that shows once it has been read.
PLACES = (
    ("Tonight", "legs", "1/1,000"),
    ("Runs", "runs", "1/1,000+"),
    ("Findings", "findings", "SEEN"),
    ("Challenges", "challenges", "Is it so"),
    ("Incidents", "incidents", "1/1,000+"),
    ("Tasks", "tasks", "Chore"),
    ("Audit", "fires", "bench-hook"),
    ("Agents", "agents", "Cost by model"),
    ("An agent's page", "shop-fixer", "Latest runs"),
)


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
    """Each press changes the position that the panel shows in its bottom border. Others stay at row 1."""
    for _ in range(PRESSES // A_ROUND):
        terminal.type("g")
        terminal.drain(0.5)
        position = "1"
        for _ in range(A_ROUND):
            terminal.drain(random.uniform(0.02, 0.06))
            pressed = time.monotonic()
            terminal.type("j")
            painted, match = terminal.expect_match(rf"─ (?!1/|{position}/)([\d,]+)/[\d,]+")
            position = match[1]
            yield 1000 * (painted - pressed)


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


def key_figures(view, terminal):
    keys = list(key_delays(terminal))
    yield Figure(f"{view}: key to paint, p50", percentile(keys, 50), "ms", at_most=30)
    yield Figure(f"{view}: key to paint, p99", percentile(keys, 99), "ms", at_most=100)


def figures_of(view, terminal, client):
    yield from key_figures(view, terminal)
    terminal.type("g")
    events = list(event_delays(terminal, client))
    yield Figure(f"{view}: event to screen, p50", percentile(events, 50), "ms")
    yield Figure(f"{view}: event to screen, p95", percentile(events, 95), "ms", at_most=250)
    yield Figure(f"{view}: CPU with no key pressed", share_of_core(terminal), "% core", at_most=10)


def measure():
    yield from measure_month()
    yield from measure_year()


def measure_month():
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


def _environment(watch):
    # An installed package has its bytecode. A checkout gets it from a first start.
    return watch.environment | {"PYTHONDONTWRITEBYTECODE": ""}


def _measure_console(watch, client):
    environment = _environment(watch)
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


def measure_year():
    with tempfile.TemporaryDirectory() as folder:
        if kept := os.environ.get("OPS_YEAR"):
            shutil.copytree(kept, folder, dirs_exist_ok=True)
        else:
            Year(Path(folder)).live()
        watch = Watch(Path(folder), f"{CONFIG}[challenges]\nmax_open = {ROWS}\n")
        try:
            watch.up()
            with live_legs(watch) as client:
                _fill_every_view(watch, client)
                yield from _measure_every_view(watch)
        finally:
            watch.down()


def _fill_every_view(watch, client):
    printed = "".join(f"line {number} of a long job's output\n" for number in range(PRINTED))
    keep_output(watch.home, "live-0", printed, time.time())
    with Client(operator(), watch.home) as own:
        for number, finding in enumerate(watch.rows(Finding, newest_first=True, limit=ROWS)):
            own.publish(TaskAdded(subject=f"Chore {number}"))
            client.publish(HookFired(id=f"fire-{number}", hook="bench-hook"))
            client.publish(ChallengeRaised(target=finding.id, question="Is it so?"))
    eventually(lambda: len(watch.rows(Challenge)) == ROWS)


def _measure_every_view(watch):
    with on_terminal(COMMAND, _environment(watch)) as terminal:
        terminal.expect("Agents")
        terminal.type("2")
        for name, place, sign in PLACES:
            terminal.type(f":{place}")
            yield from _opened(f"A year, {name}", terminal, "\r", sign)
        terminal.type(":live-0\r")
        yield from _opened("A year, a run's output", terminal, "o", f"/{PRINTED:,}")


def _opened(name, terminal, key, sign):
    terminal.drain(1)
    pressed = time.monotonic()
    terminal.type(key)
    yield Figure(f"{name}: opens in", terminal.expect(sign) - pressed, "s", at_most=1)
    yield from key_figures(name, terminal)
