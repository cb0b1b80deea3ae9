"""Gives a task's checks to sidecars, one after another, and acts on their results."""

from typing import Any

from ops_bus.config.work import CheckTable
from ops_bus.events.tasks import CheckBid, CheckRan
from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import format_duration
from ops_console.kernel import Sender, World, answers, on, when_due
from ops_console.rules.tasks.flow import (
    checks_of,
    close,
    follow_condition,
    give_up,
    open_subtasks,
    rest,
    retry_or_block,
    want_check,
    want_next,
)
from ops_console.rules.tasks.rows import Check, Task


@on(PolicyApplied)
def follow_policy(world: World, event: PolicyApplied, sender: Sender) -> None:
    """A word that was prose may now be the name of a check."""
    for task in [each for each in world.queue(Task, "unclosed") if ":" in each.done_when]:
        follow_condition(world, task)


@when_due(Check, calendar=True)
def check_again(world: World, check: Check) -> None:
    task = world.require(Task, check.id)
    if task.state == "running" or open_subtasks(world, task):
        rest(world, check)  # It runs when those are over.
    else:
        want_check(world, task)


@on(CheckBid)
def grant(world: World, event: CheckBid, sender: Sender) -> None:
    if check := world.first_in(Check, f"wanted {event.check}"):
        timeout = world.policy.checks.get(check.name, CheckTable()).timeout
        due = world.watch + timeout + world.policy.legs.lost_after
        world.move_unnoted(check, "start", bid=event.bid, due=due)


@answers("check")
def task_to_check(world: World, sender: Sender, bid: str) -> dict[str, Any]:
    check = world.first_in(Check, f"bid {bid}")
    return {"task": world.require(Task, check.id).brief() if check else None}


@on(CheckRan)
def judge(world: World, event: CheckRan, sender: Sender) -> None:
    check = world.get(Check, event.task)
    if check is None or check.bid != event.bid:
        return  # The task has closed or changed since the check began.
    task = world.require(Task, check.id)
    rest(world, check, ran_at=world.now, error=event.error)
    world.count("checks", outcome="failed" if event.error else "passed")
    output = f": {event.output}" if event.output else ""
    passed = (*check.passed, f"check {check.name} on {sender.name}{output}")
    if not event.error and len(passed) < len(names := checks_of(world, task)):
        want_next(world, world.update(check, names=names), passed)
    elif not event.error and not open_subtasks(world, task):
        close(world, task, "; ".join(passed))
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
    rest(world, check, ran_at=world.now, error=error)
    if task.state == "checking":
        give_up(world, task, error)
    else:
        world.note(task, error)
