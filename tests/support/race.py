"""Real sidecars racing over one queue while some are killed, with all that they started, in mid-task."""

import contextlib
import itertools
import random
import subprocess
from collections import Counter, defaultdict
from typing import NamedTuple

import psutil

from ops_bus.events.tasks import TaskAdded
from ops_bus.server import LocalServer
from ops_console.publishing import Publisher
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.store.record import Record
from tests.support.processes import eventually
from tests.support.watch import Watch, watching

POLICY = """
[legs]
heartbeat = "1s"
lost_after = "{lost_after}s"
[tasks]
max_attempts = 100
retry_after = 0.1
[workers.racer]
"""
# The work log is evidence from outside the record. A doomed task's first attempt hangs until it is killed.
WORKER = """
command = ["sh", "-c", '''
case $OPS_TASK_SUBJECT/$OPS_TASK_ATTEMPT in
doomed*/1) touch "$OPS_CONSOLE_HOME/hanging"; exec sleep 600;; esac
echo "$OPS_TASK_ID $OPS_TASK_ATTEMPT" >> "$0"
''', "{work_log}"]
[bus]
host = "{host}"
url = "{url}"
token = "{token}"
"""


class RaceResult(NamedTuple):
    completed_once: int
    overlapping_leases: int
    kills: int
    failed_attempts: int
    worked_twice: int  # Finished by a command whose lease ended before its report.


class _Sidecar:
    def __init__(self, watch):
        self.watch, self.hanging = watch, watch.home.folder / "hanging"
        self.start()

    def start(self):
        self.process = self.watch.spawn("sidecar", stderr=subprocess.DEVNULL)

    def kill(self):
        root = psutil.Process(self.process.pid)
        root.suspend()  # So that it starts nothing more.
        for process in [*root.children(recursive=True), root]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        self.hanging.unlink(missing_ok=True)


def race(folder, *, sidecars, tasks, doomed, lost_after, within):
    policy, work_log = POLICY.format(lost_after=lost_after), folder / "work_log"
    victims = random.Random(5).sample(range(tasks), doomed)
    with watching(folder / "service", policy) as service, contextlib.ExitStack() as cleanup:
        bus, racers = LocalServer(service.home).endpoint(), []
        for host in (f"host-{number}" for number in range(sidecars)):
            worker = WORKER.format(work_log=work_log, host=host, url=bus.url, token=bus.token)
            racers.append(_Sidecar(Watch(folder / host, policy + worker)))
            cleanup.callback(racers[-1].kill)
        with Publisher(service.home) as publisher:
            publisher.write(
                TaskAdded(subject=f"{'doomed' if n in victims else 'task'} {n}") for n in range(tasks)
            )
        kills = []

        def is_over():
            for racer in (racer for racer in racers if racer.hanging.exists()):
                racer.kill()
                racer.start()
                kills.append(racer)
            with Record.at(service.home.database) as record:
                return record.count_by_state(Task) == {"done": tasks}

        eventually(is_over, within)
        return _judged(service.rows(Attempt), work_log.read_text().splitlines(), len(kills))


def _judged(attempts, work_log, kills):
    by_task, finished = defaultdict(list), Counter(work_log)
    for attempt in sorted(attempts, key=lambda attempt: attempt.number):
        by_task[attempt.task].append(attempt)
    successes = [[each for each in tried if each.state == "succeeded"] for tried in by_task.values()]
    return RaceResult(
        completed_once=sum(
            [finished[f"{each.task} {each.number}"] for each in won] == [1] for won in successes
        ),
        overlapping_leases=sum(
            earlier.ended_at > later.at
            for tried in by_task.values()
            for earlier, later in itertools.pairwise(tried)
        ),
        kills=kills,
        failed_attempts=sum(attempt.state == "failed" for attempt in attempts),
        worked_twice=len(work_log) - len(by_task),
    )
