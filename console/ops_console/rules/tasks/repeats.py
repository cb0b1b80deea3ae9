"""What a task that is added again takes over from its last episode: the operator's word, and its rounds."""

import re

from ops_bus.fingerprints import shape_of
from ops_console.kernel import World
from ops_console.rules.schedules.sensors import Sensor
from ops_console.rules.tasks import flow
from ops_console.rules.tasks.rows import Task

MAX_ROUNDS = 3
ROUTINE_AFTER = 3 * 3600  # Work that stays away for so long has a schedule of its own.

_PIECE = 20  # Words. A shape is made of only the start of a long text.
_COUNT = re.compile(
    r"(?<![\w.,/-])(?<!\d:)\d{1,3}(?:,?\d{3}){0,2}(?![\w/-]|[.,:]\d| ?(?:ms|s|sec\w*|min\w*)\b)"
)


def is_final(world: World, closed: Task, *, once: bool) -> bool:
    """Whether to add its work again adds nothing."""
    return _is_ruled_out(world, closed) or (once and not (closed.is_unlisted or closed.dropped_with))


def admit(world: World, task: Task, last: Task | None, parent: Task | None) -> None:
    """Queue a task that an agent, a sensor or a rule has added, unless its past speaks against that."""
    task = world.update(task, fewest=_sum_of_counts(task))
    if last:
        task = _take_over(world, task, last)
    # It is made all the same, so that further subtasks can name it as their parent.
    if dropped := next((each for each in (parent, last) if each and _is_ruled_out(world, each)), None):
        why = f"dropped, since the operator dropped {dropped.dropped_with}"
        flow.drop(world, task, why, dropped_with=dropped.dropped_with)
    elif parent and parent.state in ("dropped", "failed") and not world.get(Sensor, task.source):
        # An agent may not have heard yet. A sensor says what is wanted now.
        flow.drop(world, task, f"dropped, since its parent {parent.id} is {parent.state}", is_unlisted=True)
    elif task.rounds >= MAX_ROUNDS:
        why = f"it was done {task.rounds} times in a row, and {task.source} added it again each time"
        flow.give_up(world, task, f"{why}; if it is meant to, use `tasks retry {task.id} --recurring`")
    else:
        flow.enqueue(world, task, f"added by {task.source}")


def _is_ruled_out(world: World, task: Task) -> bool:
    """Whether the operator dropped it or a task above it, and has not asked for that one again."""
    dropped = world.get(Task, task.dropped_with) if task.dropped_with else None
    return dropped is not None and bool(dropped.dropped_with)


def _take_over(world: World, task: Task, last: Task) -> Task:
    task = world.update(task, recurs=task.recurs or last.recurs)
    if last.state != "done":  # So that a sensor which wavers undoes no stop.
        return world.update(task, stopped=last.stopped)
    if task.recurs or task.finding or not _had_no_effect(world, task, last):
        return task
    return world.update(task, rounds=last.rounds + 1, fewest=last.fewest)


def _had_no_effect(world: World, task: Task, last: Task) -> bool:
    """Workers said that it was done, no check bore that out, and the same words are back at once."""
    closed_at = last.closed_at or 0
    is_workers_word = last.attempts and not last.verified_by.startswith("check ")
    is_soon = max(world.now, task.not_before or 0) - closed_at < ROUTINE_AFTER
    sensor = world.get(Sensor, task.source)
    was_gone = sensor and not sensor.failures and sum(start > closed_at for start in sensor.starts) > 1
    has_fallen = task.fewest < last.fewest  # To a new low, so that a count which wavers is no effect.
    return bool(is_workers_word and is_soon and not (was_gone or has_fallen) and _shape(task) == _shape(last))


def _shape(task: Task) -> list[str]:
    words = f"{task.subject} {task.detail}".split()
    return [shape_of(" ".join(words[at : at + _PIECE])) for at in range(0, len(words), _PIECE)]


def _sum_of_counts(task: Task) -> int:
    return sum(int(each.replace(",", "")) for each in _COUNT.findall(f"{task.subject}\n{task.detail}"))
