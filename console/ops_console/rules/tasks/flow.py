"""Moves a task to its next state, asks for its checks, and follows through to its parent and its finding."""

from collections.abc import Iterator
from typing import Any

from ops_console.kernel import Refused, World, on_change, when_due
from ops_console.rules.findings import lifecycle
from ops_console.rules.findings.rows import Finding
from ops_console.rules.incidents import IncidentKind, clear_incident, raise_incident
from ops_console.rules.tasks.conditions import checks_in
from ops_console.rules.tasks.rows import CLOSED, Check, Task

TASK_BLOCKED = IncidentKind(
    "task_blocked", raised="A task becomes `blocked`.", clears="The task moves on.", is_wait=True
)
_BY_SUBTASKS = "its subtasks"
HELD = "held until you retry it, or the stopped task"


def has_room(world: World) -> bool:
    return world.queue_length(Task, "unclosed") < world.policy.tasks.max_open


def require_room(world: World) -> None:
    if not has_room(world):
        raise Refused(f"{world.policy.tasks.max_open:,} tasks are open, which is tasks.max_open")


def open_subtasks(world: World, task: Task) -> int:
    return world.queue_length(Task, f"under {task.id}")


def below(world: World, task: Task) -> Iterator[Task]:
    """Its open subtasks, at any depth."""
    for subtask in world.queue(Task, f"under {task.id}"):
        yield subtask
        yield from below(world, subtask)


def enqueue(world: World, task: Task, why: str, *, pause: float = 0) -> None:
    """Offer the task to workers as soon as it may start. One with subtasks is done through them."""
    task = world.require(Task, task.id)
    starts_at = max(task.not_before or 0, world.now + pause)
    if task.unneeded or task.stopped:
        give_up(world, task, task.stopped)
    elif open_subtasks(world, task) and not task.attempts:
        _shift(world, task, "wait", "waiting for its subtasks")
    elif task.held_by:  # The stopped task's incident speaks for it.
        _shift(world, task, "block", f"{HELD} {task.held_by}")
    elif starts_at > world.now:
        _shift(world, task, "defer", why, due_at=starts_at)
    else:
        _shift(world, task, "queue", why)


def conclude(world: World, task: Task, verified_by: str) -> None:
    """The work is said to be done. The task closes once its subtasks and its check agree."""
    task = world.update(task, verified_by=verified_by)
    if open_subtasks(world, task):
        _shift(world, task, "wait", "waiting for its subtasks")
    elif names := checks_of(world, task):
        _shift(world, task, "check", f"waiting for check {', '.join(names)}")
        want_check(world, task)
    else:
        close(world, task, verified_by)


def close(world: World, task: Task, verified_by: str) -> None:
    why = f"done, verified by {verified_by}"
    world.move(task, "close", why, verified_by=verified_by, closed_at=world.now, due_at=None)


def reopen(world: World, task: Task, why: str) -> None:
    """Only a list or the operator takes a task back: any other work that comes again is a new task."""
    world.move(afresh(world, task), "relist", why, closed_at=None, verified_by="")
    enqueue(world, task, why)
    follow_condition(world, task)


def afresh(world: World, task: Task) -> Task:
    """Forget all that counts against the task."""
    task = world.update(task, failures=0, rounds=0, stopped="", held_by="", dropped_with="", unneeded="")
    return without_setbacks(world, task)


def without_setbacks(world: World, task: Task) -> Task:
    return world.update(task, setbacks=0, relapses=0, set_back_on="")


def drop(world: World, task: Task, why: str, **marks: Any) -> None:
    """Give up on a task and all below it. Each gets the fields in `marks`."""
    world.move(task, "drop", why, verified_by="", closed_at=world.now, due_at=None, **marks)
    for subtask in list(world.queue(Task, f"under {task.id}")):
        drop(world, subtask, f"dropped with its parent {task.id}", **marks)


def drop_unneeded(world: World, task: Task) -> None:
    drop(world, task, f"dropped: {task.unneeded}", is_unlisted=True)


def retry_or_block(world: World, task: Task, failure: str) -> None:
    policy = world.policy.tasks
    task = world.update(task, failures=world.require(Task, task.id).failures + 1, verified_by="")
    if task.failures < policy.max_attempts:
        enqueue(world, task, failure, pause=policy.retry_after)
    else:
        give_up(world, task, f"failed {task.failures} times, lastly: {failure}")


def give_up(world: World, task: Task, why: str) -> None:
    """Hand the task to the operator, unless nobody needs it any more."""
    if task.unneeded:
        drop_unneeded(world, task)
        return
    task = world.move(task, "block", why, verified_by="", due_at=None)
    if task.attempts or not task.imported_from:
        reason = f'task "{task.subject[:200]}" needs you: {why}'
        evidence = {"task": task.id, "attempts": task.attempts, "last_run": task.lease}
        raise_incident(world, TASK_BLOCKED, task.id, reason, evidence=evidence)


def checks_of(world: World, task: Task) -> tuple[str, ...]:
    """One that it has waited for still counts when the config has lost it."""
    if ":" not in task.done_when:
        return ()
    known = world.get(Check, task.id)
    return checks_in(task.done_when, (*world.policy.checks, *(known.names if known else ())))


def want_check(world: World, task: Task) -> None:
    """Have its checks run afresh. A result from before this moment no longer counts."""
    names = checks_of(world, task)
    check = world.get(Check, task.id) or world.create(Check, id=task.id, state="resting", name=names[0])
    want_next(world, world.update(check, names=names), passed=())


def want_next(world: World, check: Check, passed: tuple[str, ...]) -> None:
    due, name = world.watch + world.policy.legs.no_progress_after, check.names[len(passed)]
    world.move_unnoted(check, "want", at=world.now, name=name, passed=passed, bid="", due=due, due_at=None)


@when_due(Task, calendar=True)
def end_deferral(world: World, task: Task) -> None:
    enqueue(world, task, task.reason if task.failures else "its not-before time has come")


def _shift(world: World, task: Task, trigger: str, why: str, due_at: float | None = None) -> None:
    """A move, which stays out of the history if the state is the same."""
    if task.state_after(trigger) == task.state:
        world.update(task, reason=why, due_at=due_at)
    else:
        world.move(task, trigger, why, due_at=due_at)


@on_change(Task)
def follow_subtask(world: World, before: Task | None, task: Task) -> None:
    parent = world.get(Task, task.parent_task) if task.parent_task else None
    was_open = before is not None and before.is_open
    if parent is None or task.is_open == was_open:
        return
    if task.is_open:
        _hold_back(world, _tally(world, parent, before, -1) if before else parent)
    elif parent.is_open:
        _carry_on(world, _tally(world, parent, task, 1))


def move_under(world: World, task: Task, parent_id: str) -> None:
    """Give the task another parent, or none. To have lost a subtask is not to have done it."""
    old, new = (world.get(Task, each) if each else None for each in (task.parent_task, parent_id))
    world.update(task, parent_task=parent_id)
    world.note(task, f"moved under {parent_id}" if parent_id else f"no longer under {task.parent_task}")
    if old and not task.is_open:
        _tally(world, old, task, -1)
    elif old and old.state == "waiting" and old.verified_by:
        conclude(world, old, old.verified_by)
    elif old and old.state == "waiting":
        enqueue(world, old, f"its subtask {task.id} was moved away")
    if new and task.is_open:
        _hold_back(world, new)
    elif new:
        _tally(world, new, task, 1)


def _tally(world: World, parent: Task, closed: Task, by: int) -> Task:
    name = "subtasks_done" if closed.state == "done" else "subtasks_dropped"
    return world.update(parent, **{name: max(getattr(parent, name) + by, 0)})


def _hold_back(world: World, parent: Task) -> None:
    is_open_in_lists = parent.listings and not any(each.state in CLOSED for each in parent.listings.values())
    if parent.state == "done" and parent.verified_by.startswith(_BY_SUBTASKS) and is_open_in_lists:
        if open_subtasks(world, parent):
            reopen(world, parent, "it has an open subtask again")
    elif parent.state == "checking":
        conclude(world, parent, parent.verified_by)
    elif parent.state in ("open", "deferred") and not parent.attempts:
        enqueue(world, parent, parent.reason)


def _carry_on(world: World, parent: Task) -> None:
    if parent.state != "waiting" or open_subtasks(world, parent):
        return
    if parent.subtasks_done:
        dropped = f", {parent.subtasks_dropped} dropped" if parent.subtasks_dropped else ""
        conclude(world, parent, f"{_BY_SUBTASKS}: {parent.subtasks_done} done{dropped}")
    elif parent.verified_by:
        conclude(world, parent, parent.verified_by)
    else:
        enqueue(world, parent, "every subtask was dropped, so the work is still to do")


@on_change(Task)
def resolve_finding(world: World, before: Task | None, task: Task) -> None:
    if task.state != "done" or not task.finding:
        return
    finding = lifecycle.merge_target(world, world.require(Finding, task.finding))
    if finding.state == "filed":  # Otherwise somebody has decided since, or it was seen again.
        why = f"resolved by task {task.id}, verified by {task.verified_by}"
        listed = filter(None, (world.get(Finding, each) for each in task.group))
        for each in [
            *(each for each in listed if (each.state, each.group) == ("grouped", finding.group)),
            finding,
        ]:
            lifecycle.resolve(world, each, why)


@on_change(Task)
def clear_blocked(world: World, before: Task | None, task: Task) -> None:
    if before and before.state == "blocked":
        clear_incident(world, TASK_BLOCKED, task.id, task.reason)


def require_defined(world: World, done_when: str) -> None:
    defined = world.policy.checks
    if name := next((each for each in checks_in(done_when, defined) if each not in defined), ""):
        known = ", ".join(sorted(defined)) or "none"
        raise Refused(
            f"there is no check {name!r}, so the task could never close (in force: {known}): "
            f"add [checks.{name}] to the config, and run `ops-console config apply`"
        )


def follow_condition(world: World, task: Task) -> None:
    """Keep a `Check` for as long as the task is open and names any."""
    task, check = world.require(Task, task.id), world.get(Check, task.id)
    names = checks_of(world, task) if task.is_open else ()
    if names == ((check.names or (check.name,)) if check else ()):
        return
    if check:
        world.remove(check)
    if names:
        rest(world, world.create(Check, id=task.id, state="resting", name=names[0], names=names))
    if task.state == "checking" and names:
        want_check(world, task)
    elif task.state == "checking":
        enqueue(world, world.update(task, verified_by=""), "it no longer names a check")


@on_change(Task)
def forget_check_of_closed_task(world: World, before: Task | None, task: Task) -> None:
    if not task.is_open:
        follow_condition(world, task)


def rest(world: World, check: Check, **result: Any) -> None:
    due_at = world.now + world.policy.tasks.check_every
    world.move_unnoted(check, "rest", bid="", due=None, due_at=due_at, **result)
