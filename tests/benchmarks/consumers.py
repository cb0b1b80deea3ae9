"""The programs whose costs are compared, each a process behind its own broker, and how a cost is taken."""

import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from ops_bus.home import Home
from ops_bus.server import program
from tests.benchmarks.traffic import processor_seconds
from tests.support.bus import local_bus
from tests.support.cluster import free_port
from tests.support.faults import service_pid
from tests.support.paths import ROOT
from tests.support.processes import eventually, frozen, running
from tests.support.watch import COMMAND, Watch

RELEASE = "4e20474"
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Consumer(NamedTuple):
    pid: int
    address: Home | str  # What its client needs.
    taken: Callable[[], int]  # How many events of agents or workers it has dealt with.


def cost(consumer, send, events):
    """Processor seconds for a backlog, which `send` makes while the consumer is paused."""
    process, goal = psutil.Process(consumer.pid), consumer.taken() + events
    with frozen(consumer.pid):
        send(consumer.address)
        before = processor_seconds(process)
    for _ in range(100):
        used = _at_rest(process)  # Asking Flower for its count would add to its cost.
        if consumer.taken() >= goal:
            return used - before
    raise AssertionError(f"{goal - consumer.taken():,} events were never taken")


def _at_rest(process):
    used = processor_seconds(process)
    while True:
        time.sleep(0.2)
        if (now := processor_seconds(process)) == used:
            return used
        used = now


@contextmanager
def service(folder, commit=None):
    """Our service with its defaults: from this checkout, or from an earlier commit."""
    watch = Watch(folder, "")
    environment = watch.environment | ({"PYTHONPATH": _unpacked(commit, folder / "source")} if commit else {})
    try:
        subprocess.run([*COMMAND, "up"], env=environment, check=True, **_QUIET)
        assert (_count(watch.home, "PRAGMA user_version") == 1) == (commit == RELEASE)  # It runs that code.
        yield Consumer(service_pid(watch), watch.home, lambda: _stored(watch.home))
        assert not _count(watch.home, "SELECT count(*) FROM rows WHERE kind = 'rejection'")
    finally:
        watch.down()


def _unpacked(commit, folder):
    packages = ["bus", "agents", "console"]
    archive = subprocess.run(["git", "archive", commit, *packages], cwd=ROOT, check=True, capture_output=True)
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return os.pathsep.join(str(folder / package) for package in packages)


@contextmanager
def bare_loop(folder):
    folder.mkdir()
    home = Home.at(folder)
    command = [sys.executable, "-m", "tests.benchmarks.bare_loop", folder]
    with local_bus(home), running(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield Consumer(process.pid, home, lambda: _stored(home))


def _stored(home):
    return _count(home, "SELECT count(*) FROM events WHERE subject LIKE 'ops.log.agent.%'")


def _count(home, sql):
    with closing(sqlite3.connect(f"{home.database.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(sql).fetchone()[0]


@contextmanager
def flower(folder):
    """Celery Flower with its defaults, over Redis."""
    redis_port, port = free_port(), free_port()
    broker = f"redis://127.0.0.1:{redis_port}"
    redis = [
        program("redis-server", "redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        redis_port,
        "--save",
        "",
    ]
    command = [
        sys.executable,
        "-m",
        "celery",
        "-b",
        broker,
        "flower",
        "--address=127.0.0.1",
        f"--port={port}",
    ]
    with running(redis, cwd=folder, **_QUIET), running(command, cwd=folder, **_QUIET) as process:
        eventually(lambda: _counted(port) is not None, 60)
        yield Consumer(process.pid, broker, lambda: _counted(port))


def _counted(port):
    with suppress(httpx.ConnectError):
        page = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False, timeout=60).text
        samples = [each for family in text_string_to_metric_families(page) for each in family.samples]
        return sum(each.value for each in samples if each.name == "flower_events_total")
    return None
