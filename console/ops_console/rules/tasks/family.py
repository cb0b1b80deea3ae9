"""What a task's opening and closing does to its parent and to its finding."""

from ops_console.kernel import World, on_change
from ops_console.rules.findings import decisions
from ops_console.rules.findings.rows import Finding
from ops_console.rules.tasks.flow import conclude, enqueue, open_subtasks
from ops_console.rules.tasks.rows import Task


@on_change(Task)
def follow_subtask(world: World, before: Task | None, task: Task) -> None:
    parent = world.get(Task, task.parent_task) if task.parent_task else None
    was_open = before is not None and before.is_open
    if parent is None or not parent.is_open or task.is_open == was_open:
        return
    if task.is_open:
        _hold_back(world, parent)
    else:
        tally = "subtasks_done" if task.state == "done" else "subtasks_dropped"
        _carry_on(world, world.update(parent, **{tally: getattr(parent, tally) + 1}))


def _hold_back(world: World, parent: Task) -> None:
    if parent.state == "checking":
        conclude(world, parent, parent.verified_by)
    elif parent.state in ("open", "deferred") and not parent.attempts:
        enqueue(world, parent, parent.reason)


def _carry_on(world: World, parent: Task) -> None:
    if parent.state != "waiting" or open_subtasks(world, parent):
        return
    if parent.subtasks_done:
        dropped = f", {parent.subtasks_dropped} dropped" if parent.subtasks_dropped else ""
        conclude(world, parent, f"its subtasks: {parent.subtasks_done} done{dropped}")
    elif parent.verified_by:
        conclude(world, parent, parent.verified_by)
    else:
        enqueue(world, parent, "every subtask was dropped, so the work is still to do")


@on_change(Task)
def resolve_finding(world: World, before: Task | None, task: Task) -> None:
    if task.state != "done" or not task.finding:
        return
    finding = decisions.principal(world, world.require(Finding, task.finding))
    if finding.state == "filed":  # Otherwise somebody has decided since, or it was seen again.
        why = f"resolved by task {task.id}, verified by {task.verified_by}"
        decisions.conclude(world, finding, "resolve", why)
