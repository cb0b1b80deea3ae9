"""A timeline with a task queue, and the moves of sidecars and workers in it."""

from itertools import count

from ops_bus.events.runs import LegEnded, LegStarted
from ops_bus.events.tasks import CheckBid, CheckRan, LeaseBid, TaskAdded, TaskDecided
from ops_console.rules.tasks.checks import task_to_check
from ops_console.rules.tasks.editing import latest_like
from ops_console.rules.tasks.rows import Attempt, Task
from tests.support.timeline import Timeline

WORK = "[workers.fixer]\n[checks.health]\n"


class Queue(Timeline):
    def __init__(self, config="", **options):
        super().__init__(config + "\n" + WORK, **options)
        self._bids = (f"r-{number}" for number in count(1))

    def add(self, subject="Fix it", **fields):
        event = TaskAdded(subject=subject, **fields)
        assert self.operator(event) is None
        return latest_like(self.world, event).id

    def task(self, task_id):
        return self.get(Task, task_id)

    def decide(self, task_id, decision):
        return self.operator(TaskDecided(task=task_id, decision=decision))

    def bid(self, host="one", worker="fixer", **fields):
        """The attempt, if the bid won."""
        bid = next(self._bids)
        assert self.sidecar(host, LeaseBid(worker=worker, bid=bid, **fields)) is None
        return self.get(Attempt, bid)

    def start(self, host="one", **fields):
        attempt = self.bid(host, **fields)
        self.agent(attempt.worker, LegStarted(run=attempt.id))
        return attempt

    def end(self, attempt, outcome="done", **fields):
        return self.agent(attempt.worker, LegEnded(run=attempt.id, outcome=outcome, **fields))

    def work(self, outcome="done"):
        attempt = self.start()
        self.end(attempt, outcome)
        return attempt

    def begin_check(self, name="health"):
        """The result that would pass it, if a check was wanted."""
        bid = next(self._bids)
        self.sidecar("one", CheckBid(check=name, bid=bid))
        task = task_to_check(self.world, None, bid)["task"]
        return task and CheckRan(task=task["id"], bid=bid)

    def run_check(self, error="", name="health"):
        ran = self.begin_check(name)
        self.sidecar("one", CheckRan(task=ran.task, bid=ran.bid, error=error))
