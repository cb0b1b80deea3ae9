"""What a task has taken: every attempt at it and at the tasks below it, failed ones included."""

from typing import NamedTuple

from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.store.record import Record


class Effort(NamedTuple):
    cycles: int = 0
    elapsed_seconds: float = 0
    cost_usd: float | None = None  # Of the runs whose cost is known; None if there is no such run.
    runs_without_cost: int = 0

    def plus(self, other: "Effort") -> "Effort":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Effort(
            self.cycles + other.cycles,
            round(self.elapsed_seconds + other.elapsed_seconds, 1),
            sum(costs) if costs else None,
            self.runs_without_cost + other.runs_without_cost,
        )


class Efforts:
    """Worked out on reading, so usage that arrives after a task has closed still counts."""

    def __init__(self, record: Record) -> None:
        self._record, self._now = record, record.clock().now
        self._totals: dict[str, Effort] = {}

    def of_attempt(self, attempt: Attempt) -> Effort:
        run = self._record.get(Run, attempt.id)
        cost = run.cost_usd if run else None
        seconds = round((attempt.ended_at or self._now) - attempt.at, 1)
        return Effort(1, seconds, cost, int(run is not None and cost is None))

    def of_task(self, task: Task) -> Effort:
        if task.id not in self._totals:
            total = Effort()
            for attempt in self._record.rows(Attempt, parent=task.id) if task.attempts else ():
                total = total.plus(self.of_attempt(attempt))
            for subtask in self._record.rows(Task, parent=task.id):
                total = total.plus(self.of_task(subtask))
            self._totals[task.id] = total
        return self._totals[task.id]
