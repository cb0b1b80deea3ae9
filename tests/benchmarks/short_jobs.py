"""The same short jobs for ops-console and Celery Flower, each sent by its own client, one event a message."""

import os
import socket
import tempfile
import uuid
from functools import partial
from pathlib import Path
from statistics import median

from ops_agents.legs.joining import new_run_id
from ops_bus.client.clients import Client
from ops_bus.events.runs import Heartbeat, LegEnded, LegStarted, TurnTaken
from ops_bus.subjects import Role, Sender
from tests.benchmarks.consumers import RELEASE, bare_loop, cost, flower, service
from tests.benchmarks.figure import Figure
from tests.support.processes import eventually
from tests.support.turns import measure_turn

JOBS, ROUNDS = 5000, 5
EVENTS = 3 * JOBS
ANSWER = "The site is up."


def measure():
    with_turn = partial(send_runs, partial(TurnTaken, turn=measure_turn("text", text=ANSWER)))
    with_heartbeat = partial(send_runs, partial(Heartbeat, elapsed=0.05))
    with (
        tempfile.TemporaryDirectory() as name,
        flower(Path(name)) as peer,
        service(Path(name, "now")) as ours,
        service(Path(name, "plain")) as plain,
        service(Path(name, "release"), RELEASE) as release,
        bare_loop(Path(name, "bare")) as bare,
    ):
        eventually(lambda: send_tasks(peer.address, 1) or peer.taken(), 60)  # It misses all until it listens.
        sides = [
            (peer, send_tasks),
            (ours, with_turn),
            (plain, with_heartbeat),
            (release, with_turn),
            (bare, with_turn),
        ]
        # They take turns, so that a change in the machine's speed touches all alike.
        rounds = [[cost(*side, EVENTS) / JOBS * 1e6 for side in sides] for _ in range(ROUNDS)]
    theirs, now, without_turn, before, least = map(median, zip(*rounds, strict=True))
    yield Figure("A job of three events: Celery Flower, processor time", theirs, "µs")
    yield Figure("  ops-console: a start, a turn and an end", now, "µs")
    yield Figure("  ops-console, with a heartbeat in place of the turn", without_turn, "µs")
    yield Figure("  ops-console 0.1.0, with the turn", before, "µs")
    yield Figure("  a bare loop from NATS to SQLite", least, "µs")
    yield Figure("ops-console's rate against Flower's, with the turn", theirs / now, "times", at_least=2.5)


def send_runs(between, home):
    where = {"via": "python", "host": socket.gethostname(), "pid": os.getpid(), "command": "python check.py"}
    with Client(Sender(Role.AGENT, "site-check"), home) as client:
        for _ in range(JOBS):
            run = new_run_id()
            ended = LegEnded(run=run, outcome="done", elapsed=0.1)
            for event in (LegStarted(run=run, **where), between(run=run), ended):
                (client.beat if isinstance(event, Heartbeat) else client.publish)(event)
                assert client.flush(30)  # Or it would put events that come this fast in one message.


def send_tasks(broker, jobs=JOBS):
    from celery import Celery

    with Celery(broker=broker).events.default_dispatcher(hostname="worker@bench") as dispatcher:
        for _ in range(jobs):
            task = str(uuid.uuid4())
            dispatcher.send("task-received", uuid=task, name="site.check", args="()", kwargs="{}", retries=0)
            dispatcher.send("task-started", uuid=task)
            dispatcher.send("task-succeeded", uuid=task, result=repr(ANSWER), runtime=0.1)
