"""What a task has taken: every attempt at it and at the tasks below it, failed ones included."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec

from ops_bus.events.tasks import Listing
from ops_bus.formatting import LOCAL, format_iso
from ops_console.kernel.bookkeeping import Note
from ops_console.rules.runs.rows import Run
from ops_console.rules.schedules.sensors import Sensor, SensorRun, sensors_of
from ops_console.rules.tasks.rows import Attempt, Check, Task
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


Data = dict[str, Any]


def task_rows(record: Record, tasks: Iterable[Task]) -> list[Data]:
    efforts = Efforts(record)
    return [
        {
            "id": task.id,
            "subject": task.subject,
            "priority": task.priority,
            "state": task.state,
            "done_when": task.done_when,
            "reason": task.reason,
            "source": task.source,
            "parent": task.parent_task,
            "finding": task.finding,
            "created_at": format_iso(task.at, LOCAL),
            "not_before": format_iso(task.not_before, LOCAL),
            "closed_at": format_iso(task.closed_at, LOCAL),
            "verified_by": task.verified_by if task.state == "done" else "",
            **efforts.of_task(task)._asdict(),
        }
        for task in tasks
    ]


def task_details(record: Record, task: Task) -> Data:
    (row,), efforts, check = task_rows(record, [task]), Efforts(record), record.get(Check, task.id)
    subtasks = task_rows(record, record.rows(Task, parent=task.id))
    return row | {
        "key": task.key,
        "detail": task.detail,
        "sightings": task.sightings,
        "check": _check(check) if check else {},
        "attempts": [_attempt(each, efforts) for each in record.rows(Attempt, parent=task.id)],
        "subtasks": [
            {name: each[name] for name in ("id", "state", "cycles", "elapsed_seconds", "cost_usd", "subject")}
            for each in subtasks
        ],
        "lists": [_listing(name, listing) for name, listing in task.listings.items()],
        "history": [
            {"at": format_iso(note.at, LOCAL), "what": note.reason}
            for note in record.rows(Note, parent=task.id)
        ],
    }


def sensor_rows(record: Record) -> list[Data]:
    tables = sensors_of(record.policy())
    return [
        {
            "name": sensor.id,
            "state": sensor.state,
            "schedule": sensor.schedule,
            "configured_seconds": tables[sensor.id].interval,
            "actual_seconds": sensor.cadence and round(sensor.cadence, 1),
            "runs": sensor.runs,
            "failures": sensor.failures,
            "last_at": format_iso(sensor.starts[-1] if sensor.starts else None, LOCAL),
            "next_at": format_iso(sensor.next_at, LOCAL),
            "reason": sensor.reason,
        }
        for sensor in sorted(record.open(Sensor), key=lambda sensor: sensor.id)
    ]


def reading_row(reading: SensorRun) -> Data:
    seconds = reading.seconds and round(reading.seconds, 2)
    counts = {name: getattr(reading, name) for name in ("tasks", "findings", "claims")}
    row = {
        "at": format_iso(reading.at, LOCAL),
        "host": reading.host,
        "state": reading.state,
        "seconds": seconds,
    }
    return row | counts | {"reason": reading.reason}


def _check(check: Check) -> Data:
    times = {"ran_at": format_iso(check.ran_at, LOCAL), "next_at": format_iso(check.due_at, LOCAL)}
    return {"name": check.name, "state": check.state, **times, "error": check.error or None}


def _attempt(attempt: Attempt, efforts: Efforts) -> Data:
    effort = efforts.of_attempt(attempt)
    return {
        "number": attempt.number,
        "run": attempt.id,
        "worker": attempt.worker,
        "host": attempt.host,
        "state": attempt.state,
        "elapsed_seconds": effort.elapsed_seconds,
        "cost_usd": effort.cost_usd,
        "reason": attempt.reason,
    }


def _listing(name: str, listing: Listing) -> Data:
    times = {
        field: format_iso(getattr(listing, field), LOCAL)
        for field in ("not_before", "created_at", "closed_at")
    }
    return {"list": name} | msgspec.structs.asdict(listing) | times
