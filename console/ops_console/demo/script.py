"""Who enters when. The script only starts and kills processes; every verdict is the rules' own."""

import threading
import time
from collections.abc import Callable

from ops_agents.demo.chores import AUDIT
from ops_console.demo.stage import Stage
from ops_console.rules.challenges.reviews import Review
from ops_console.rules.challenges.threads import Challenge
from ops_console.rules.notify.rows import UNDELIVERED, Delivery, Outgoing
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.nights import Night
from ops_console.store.record import Record

PATIENCE = 120.0  # Seconds for any one scene, on a very busy machine.
REGIONS = ("eu", "us", "asia", "latam")


class Stalled(RuntimeError):
    pass


class Script:
    """`pace` is the pause between entrances, so that a viewer can follow."""

    def __init__(self, stage: Stage, pace: float) -> None:
        self.cancelled = threading.Event()
        self._stage, self._pace = stage, pace

    def play(self) -> None:
        """Returns once the night has ended and its findings are delivered. Raises Stalled."""
        self._enter("indexer")
        crawler = self._stage.start("crawler")
        for name in ("site-check", "link-checker", "speed", "infra", "writer", "scout"):
            self._enter(name)
        self._until("the crawler's second turn", lambda record: _turns(record, "crawler") >= 2)
        crawler.kill()
        for region in REGIONS:
            self._stage.start("sync", region)
        self._enter("translator")
        self._until("the agents to end", _all_have_ended)
        self._until("the audit to be worked", _chores_are_over)
        self._stage.end_night_in(3 + self._pace)
        self._until(
            "the night's end", lambda record: any(record.rows(Night, state=("ended", "acknowledged")))
        )
        self._until("the deliveries", _all_is_delivered)

    def _enter(self, name: str) -> None:
        if not self.cancelled.is_set():
            self._stage.start(name)
            self.cancelled.wait(self._pace)

    def _until(self, what: str, condition: Callable[[Record], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not self.cancelled.wait(0.2) and time.monotonic() < deadline:
            with Record.at(self._stage.home.database) as record:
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
    return not record.open(Outgoing) and not any(record.rows(Delivery, state=UNDELIVERED))
