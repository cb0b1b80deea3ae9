"""Has a task's check run after the work, on request and daily. Only a pass closes such a task."""

from typing import Any

from ops_bus.config.work import CheckTable
from ops_bus.events.tasks import CheckBid, CheckRan
from ops_bus.formatting import format_duration
from ops_console.kernel import Refused, Sender, World, answers, on, on_change, when_due
from ops_console.rules.tasks.flow import block, close, enqueue, open_subtasks, retry_or_block, want_check
from ops_console.rules.tasks.rows import Check, Task, check_in


def require_defined(world: World, done_when: str) -> None:
    name = check_in(done_when)
    if name and name not in world.policy.checks:
        known = ", ".join(sorted(world.policy.checks)) or "none"
        raise Refused(
            f"there is no check {name!r}, so the task could never close (in force: {known}): "
            f"add [checks.{name}] to the config, and run `ops-console config apply`"
        )


def follow_condition(world: World, task: Task) -> None:
    """Keep a `Check` for as long as the task is open and names one."""
    task, check = world.require(Task, task.id), world.get(Check, task.id)
    name = task.check if task.is_open else ""
    if name == (check.name if check else ""):
        return
    if check:
        world.remove(check)
    if name:
        _rest(world, world.put(Check(id=task.id, at=world.now, state="resting", name=name)))
    if task.state == "checking" and name:
        want_check(world, task)
    elif task.state == "checking":
        enqueue(world, world.update(task, verified_by=""), "it no longer names a check")


@on_change(Task)
def forget_check_of_closed_task(world: World, before: Task | None, task: Task) -> None:
    if not task.is_open:
        follow_condition(world, task)


@when_due(Check, calendar=True)
def check_again(world: World, check: Check) -> None:
    task = world.require(Task, check.id)
    if task.state == "running" or open_subtasks(world, task):
        _rest(world, check)  # It runs when those are over.
    else:
        want_check(world, task)


@on(CheckBid)
def grant(world: World, event: CheckBid, sender: Sender) -> None:
    if check := next(world.queue(Check, f"wanted {event.check}"), None):
        timeout = world.policy.checks.get(check.name, CheckTable()).timeout
        due = world.watch + timeout + world.policy.legs.lost_after
        world.move_unnoted(check, "start", bid=event.bid, due=due)


@answers("check")
def task_to_check(world: World, sender: Sender, bid: str) -> dict[str, Any]:
    check = next(world.queue(Check, f"bid {bid}"), None)
    return {"task": world.require(Task, check.id).brief() if check else None}


@on(CheckRan)
def judge(world: World, event: CheckRan, sender: Sender) -> None:
    check = world.get(Check, event.task)
    if check is None or check.bid != event.bid:
        return  # The task has closed or changed since the check began.
    task = world.require(Task, check.id)
    _rest(world, check, ran_at=world.now, error=event.error)
    world.count("checks", outcome="failed" if event.error else "passed")
    if not event.error and not open_subtasks(world, task):
        close(world, task, f"check {check.name} on {sender.name}" + _said(event.output))
    elif not event.error:
        world.note(task, f"check {check.name} passed, but subtasks are open")
    elif task.state == "checking":
        retry_or_block(world, task, f"check {check.name} failed: {event.error}")
    else:
        world.note(task, f"check {check.name} failed: {event.error}")


@when_due(Check)
def give_up_on_result(world: World, check: Check) -> None:
    task = world.require(Task, check.id)
    if check.state == "running":
        world.note(task, f"check {check.name} gave no result, and runs again")
        want_check(world, task)
        return
    waited = format_duration(world.policy.legs.no_progress_after)
    error = f"no sidecar ran check {check.name} in {waited}: does a host's config give it a command?"
    _rest(world, check, ran_at=world.now, error=error)
    if task.state == "checking":
        block(world, task, error)
    else:
        world.note(task, error)


def _rest(world: World, check: Check, **result: Any) -> None:
    due_at = world.now + world.policy.tasks.check_every
    world.move_unnoted(check, "rest", bid="", due=None, due_at=due_at, **result)


def _said(output: str) -> str:
    return f": {output}" if output else ""
