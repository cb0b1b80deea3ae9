"""What one lease costs the service, from the bid's bytes to the commit, in a short and in a long queue."""

import statistics
import tempfile
import time
from pathlib import Path

from ops_bus.events.tasks import TaskAdded
from tests.benchmarks.figure import Figure
from tests.support.task_queue import Queue

SIZES = (1_000, 100_000)
LEASES = 500


def _filled(path, size):
    queue = Queue(path=path)
    queue.record.connection.execute("PRAGMA synchronous = NORMAL")  # As the service has it.
    for start in range(0, size, 1000):
        queue.operator(
            *(TaskAdded(subject=f"Task {n}", priority=1 + n % 5) for n in range(start, start + 1000))
        )
        queue.commit()
    return queue


def _lease(queue, number):
    began = time.perf_counter()
    attempt = queue.bid(f"host-{number}")
    queue.commit()
    seconds = time.perf_counter() - began
    assert attempt is not None
    queue.add(f"Replacement {number}", priority=5)
    queue.commit()
    return seconds


def measure():
    with tempfile.TemporaryDirectory() as folder:
        queues = [_filled(Path(folder, f"{size}.db"), size) for size in SIZES]
        # In turns, so that a busy moment on the machine slows both alike.
        rounds = [[_lease(queue, number) for queue in queues] for number in range(LEASES)]
    short, long = (statistics.median(times) for times in zip(*rounds, strict=True))
    yield Figure("a lease among 1,000 tasks, median", short * 1e6, "us")
    yield Figure("a lease among 100,000 tasks, median", long * 1e6, "us")
    yield Figure("the second against the first", long / short, "times", at_most=2)
