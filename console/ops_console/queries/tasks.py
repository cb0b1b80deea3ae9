"""Tasks, with the attempts, time and money that each has taken."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import asdict

from ops_console.queries.views import View, fields, history_view, iso_time, with_iso_times
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.pauses import Pause
from ops_console.rules.tasks.rows import Attempt, Check, Task
from ops_console.rules.tasks.takers import takers_of
from ops_console.store.record import Record


class Effort(NamedTuple):
    """What was spent on a task and its subtasks, failed attempts included."""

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
    """Works out efforts on reading, so usage that arrives after a task has closed still counts."""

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


class Reasons:
    """A task's reason, with any pause that holds it. No rule writes that into each task of a long queue."""

    def __init__(self, record: Record) -> None:
        self._pauses, self._policy = list(record.open(Pause)), record.policy()

    def of(self, task: Task) -> str:
        takers = takers_of(self._policy, task) if self._pauses and task.state == "open" else ()
        return "; ".join([*(each.reason for each in self._pauses if each.worker in takers), task.reason])


def task_views(record: Record, tasks: Iterable[Task]) -> list[View]:
    efforts, reasons = Efforts(record), Reasons(record)
    return [_task_view(task, efforts, reasons) for task in tasks]


def task_details(record: Record, task: Task) -> View:
    efforts, check = Efforts(record), record.get(Check, task.id)
    return {
        **_task_view(task, efforts, Reasons(record)),
        **fields(task, "key detail sightings"),
        "check": _check_view(check) if check else {},
        "attempts": [_attempt_view(each, efforts) for each in record.rows(Attempt, parent=task.id)],
        "subtasks": [_subtask_view(each, efforts) for each in record.rows(Task, parent=task.id)],
        "lists": [{"list": name, **with_iso_times(asdict(each))} for name, each in task.listings.items()],
        "history": [{"at": each["at"], "what": each["reason"]} for each in history_view(record, task)],
    }


def _task_view(task: Task, efforts: Efforts, reasons: Reasons) -> View:
    return {
        **fields(task, "id subject priority state done_when reason source parent finding"),
        "reason": reasons.of(task),
        "created_at": iso_time(task.at),
        **fields(task, "not_before closed_at"),
        "verified_by": task.verified_by if task.state == "done" else "",
        **efforts.of_task(task)._asdict(),
    }


def _subtask_view(task: Task, efforts: Efforts) -> View:
    effort = fields(efforts.of_task(task), "cycles elapsed_seconds cost_usd")
    return {**fields(task, "id state"), **effort, "subject": task.subject}


def _check_view(check: Check) -> View:
    return {
        **fields(check, "name state ran_at"),
        "next_at": iso_time(check.due_at),
        "error": check.error or None,
    }


def _attempt_view(attempt: Attempt, efforts: Efforts) -> View:
    return {
        "number": attempt.number,
        "run": attempt.id,
        **fields(attempt, "worker host state"),
        **fields(efforts.of_attempt(attempt), "elapsed_seconds cost_usd"),
        "reason": attempt.reason,
    }
