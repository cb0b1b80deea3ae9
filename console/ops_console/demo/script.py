"""The demo's sequence of events. It only starts and kills processes; every verdict is the rules' own."""

import threading
import time
from collections.abc import Callable

from ops_agents.demo import AUDIT
from ops_console.demo.sandbox import Sandbox
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.notify.rows import UNDELIVERED, Delivery, Parcel
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.nights import Night
from ops_console.store.record import Record

PATIENCE = 120.0  # Seconds for any one step, on a very busy machine.
REGIONS = ("eu", "us", "asia", "latam")


class Stalled(RuntimeError):
    """A step of the demo did not happen in time, or the demo was cancelled."""


class Script:
    """Plays the night in a sandbox, pausing `pace` seconds after each start so that a viewer can follow."""

    def __init__(self, sandbox: Sandbox, pace: float) -> None:
        self.cancelled = threading.Event()
        self._sandbox, self._pace = sandbox, pace

    def play(self) -> None:
        """Returns once the night has ended and its findings are delivered. Raises Stalled."""
        self._start("indexer")
        crawler = self._sandbox.start("crawler")
        for name in ("site-check", "link-checker", "speed", "infra", "writer", "scout"):
            self._start(name)
        self._wait_for("the crawler's second turn", lambda record: _turns(record, "crawler") >= 2)
        crawler.kill()
        for region in REGIONS:
            self._sandbox.start("sync", region)
        self._start("translator")
        self._wait_for("the agents to end", _all_have_ended)
        self._wait_for("the audit to be worked", _chores_are_over)
        self._sandbox.end_night_in(3 + self._pace)
        self._wait_for(
            "the night's end", lambda record: any(record.rows(Night, state=("ended", "acknowledged")))
        )
        self._wait_for("the deliveries", _all_is_delivered)

    def _start(self, name: str) -> None:
        if not self.cancelled.is_set():
            self._sandbox.start(name)
            self.cancelled.wait(self._pace)

    def _wait_for(self, what: str, condition: Callable[[Record], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not self.cancelled.wait(0.2) and time.monotonic() < deadline:
            with Record.at(self._sandbox.home.database) as record:
                if condition(record):
                    return
        raise Stalled(f"the demo gave up waiting for {what}")


def _turns(record: Record, agent: str) -> int:
    return sum(run.turns for run in record.rows(Run, parent=agent))


def _all_have_ended(record: Record) -> bool:
    have_begun = _turns(record, "translator") and len(list(record.rows(Run, parent="sync"))) == len(REGIONS)
    return bool(have_begun) and all(run.agent == "indexer" for run in record.open(Run))


def _chores_are_over(record: Record) -> bool:
    tasks = [task for task in record.rows(Task) if task.subject in AUDIT and not task.is_open]
    is_debating = any(record.rows(Challenge, state=("open", "answered")))
    return len(tasks) == len(AUDIT) and not is_debating and not record.open(Review)


def _all_is_delivered(record: Record) -> bool:
    return not record.open(Parcel) and not any(record.rows(Delivery, state=UNDELIVERED))
