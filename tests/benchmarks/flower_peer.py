"""Celery Flower over Redis: task events sent while it is paused, and counted at its /metrics."""

import subprocess
import sys
import time
import uuid
from contextlib import suppress

import httpx
from prometheus_client.parser import text_string_to_metric_families

from ops_bus.server import program
from tests.support.cluster import free_port
from tests.support.processes import eventually, frozen, running

TASKS = 2000  # Three events each.


def flower_rates(folder, runs):
    from celery import Celery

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
    flower = [sys.executable, "-m", "celery", "-b", broker, "flower", "--address=127.0.0.1", f"--port={port}"]
    quietly = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running(redis, **quietly), running(flower, **quietly) as process:
        eventually(lambda: _counted(port) is not None)
        with Celery(broker=broker).events.default_dispatcher(hostname="worker@bench") as dispatcher:
            eventually(lambda: _send_task(dispatcher) or _counted(port))
            return [_drain(process, dispatcher, port) for _ in range(runs)]


def _drain(process, dispatcher, port):
    time.sleep(0.5)
    goal = _counted(port) + 3 * TASKS
    with frozen(process.pid):
        for _ in range(TASKS):
            _send_task(dispatcher)
        began = time.perf_counter()
    eventually(lambda: _counted(port) >= goal, 120)
    return 3 * TASKS / (time.perf_counter() - began)


def _send_task(dispatcher):
    task = str(uuid.uuid4())
    dispatcher.send("task-received", uuid=task, name="site.check", args="()", kwargs="{}", retries=0)
    dispatcher.send("task-started", uuid=task)
    dispatcher.send("task-succeeded", uuid=task, result="None", runtime=0.1)


_client = httpx.Client(trust_env=False, timeout=60)


def _counted(port):
    with suppress(httpx.ConnectError):
        families = text_string_to_metric_families(_client.get(f"http://127.0.0.1:{port}/metrics").text)
        return sum(
            each.value for family in families for each in family.samples if each.name == "flower_events_total"
        )
    return None
