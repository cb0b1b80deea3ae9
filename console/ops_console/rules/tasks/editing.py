"""Applies the operator's edits and decisions to a task."""

from ops_bus.events.tasks import TaskDecided, TaskEdited
from ops_bus.subjects import Sender
from ops_console.kernel import Refused, World, on
from ops_console.rules.tasks.checks import follow_condition, require_defined
from ops_console.rules.tasks.flow import close, drop, enqueue, open_subtasks, want_check
from ops_console.rules.tasks.rows import Task

EDITABLE = ("subject", "priority", "detail", "done_when", "not_before")


@on(TaskEdited)
def edit(world: World, event: TaskEdited, sender: Sender) -> None:
    task = world.require(Task, event.task)
    if not task.is_open:
        raise Refused(f"task {task.id} is {task.state}: an edit would have no effect")
    asked = {name: value for name in EDITABLE if (value := getattr(event, name)) is not None}
    changes = {name: value for name, value in asked.items() if (value or "") != (getattr(task, name) or "")}
    if not changes:
        raise Refused(f"task {task.id} has these values already: the edit would have no effect")
    require_defined(world, changes.get("done_when", ""))
    task = world.update(task, edited=tuple(sorted({*task.edited, *changes})), **changes)
    world.note(task, f"{', '.join(changes)} edited by {sender.name}")
    if "not_before" in changes and task.state in ("open", "deferred"):
        enqueue(world, task, f"its not-before time was set by {sender.name}")
    follow_condition(world, task)


@on(TaskDecided)
def decide(world: World, event: TaskDecided, sender: Sender) -> None:
    task = world.require(Task, event.task)
    who = f"operator {sender.name}" + (f": {event.reason}" if event.reason else "")
    if event.decision == "drop":
        drop(world, task, f"dropped by {who}")
    elif event.decision == "retry":
        _retry(world, task, who)
    else:
        _close(world, task, who)


def _retry(world: World, task: Task, who: str) -> None:
    if task.state not in ("blocked", "deferred"):
        raise Refused(f"task {task.id} is {task.state}: only a blocked or deferred task is retried")
    enqueue(world, world.update(task, failures=0, not_before=None), f"retried by {who}")


def _close(world: World, task: Task, who: str) -> None:
    task.transitions.after(task, "close")
    if count := open_subtasks(world, task):
        raise Refused(f"task {task.id} has open subtasks ({count}): close or drop them first")
    if task.check:
        require_defined(world, task.done_when)
        world.note(task, f"check {task.check} was asked for by {who}")
        want_check(world, task)
    else:
        close(world, task, who)
