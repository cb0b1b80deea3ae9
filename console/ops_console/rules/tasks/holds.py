"""Holds the work that agents have put under a task, while the operator has that task stopped."""

from ops_console.kernel import World, on_change
from ops_console.rules.tasks import flow
from ops_console.rules.tasks.rows import Task

_HOLDING = ("running", "blocked")  # A stopped task is running until its run has ended.


def holder_under(parent: Task | None) -> str:
    """The id of the task that holds an agent's new subtask of this one, or nothing."""
    if parent is None or not parent.is_open:
        return ""
    return parent.id if parent.stopped and parent.state in _HOLDING else parent.held_by


def hold_below(world: World, stopped: Task) -> None:
    """An attempt under way goes on, but none follows it."""
    if holder_under(stopped) != stopped.id:
        return
    for task in [each for each in flow.below(world, stopped) if not (each.is_operators or each.held_by)]:
        world.update(task, held_by=stopped.id)
        if task.state in ("open", "deferred"):
            flow.enqueue(world, task, task.reason)


@on_change(Task)
def release(world: World, before: Task | None, holder: Task) -> None:
    if holder.state in _HOLDING:
        return
    for each in list(world.queue(Task, f"held by {holder.id}")):
        task = world.update(each, held_by="")
        if task.is_open and holder.state in ("dropped", "failed"):  # By a list, which closes only its row.
            flow.drop(world, task, f"dropped with {holder.id}")
        elif task.reason.startswith(flow.HELD):
            flow.enqueue(world, task, f"task {holder.id} goes on")
