"""Notices tasks that a worker could start, and for which no sidecar bids."""

from ops_bus.events.watch import PolicyApplied
from ops_console.kernel import Row, Sender, World, on, on_change, when_due
from ops_console.rules.incidents import Incident, IncidentKind, raise_incident, withdraw_incident
from ops_console.rules.tasks.leases import WORKER_UNFIT, next_task
from ops_console.rules.tasks.pauses import Pause
from ops_console.rules.tasks.rows import Attempt, Task
from ops_console.rules.tasks.takers import has_work, takers_of

WORKER_OVERDUE = IncidentKind(
    "worker_overdue",
    raised="Tasks wait `legs.lost_after` for a worker that no sidecar runs.",
    clears="One is taken, or none waits.",
)
_ANY_HOST = ""


class Backlog(Row):
    """Tasks are open for the worker with this id."""

    table = "backlog"
    is_open = True

    had_reason: bool = False  # To wait, at the last look. It may have ended only a moment ago.


@on_change(Task)
def follow_open_tasks(world: World, before: Task | None, task: Task) -> None:
    if "open" in (before and before.state, task.state):
        for worker in world.policy.workers:
            _follow(world, worker)


@on(PolicyApplied)
def follow_workers(world: World, event: PolicyApplied, sender: Sender) -> None:
    for worker in sorted({*world.policy.workers, *(each.id for each in world.open(Backlog))}):
        _follow(world, worker)


def _follow(world: World, worker: str) -> None:
    backlog, is_wanted = world.get(Backlog, worker), has_work(world, worker)
    if is_wanted and not backlog:
        _wait(world, world.create(Backlog, id=worker))
    elif backlog and not is_wanted:
        withdraw_incident(world, WORKER_OVERDUE, worker, "no task waits for it")
        world.remove(backlog)


@on_change(Attempt)
def note_work(world: World, before: Attempt | None, attempt: Attempt) -> None:
    for backlog in world.open(Backlog):
        if attempt.worker == backlog.id or attempt.worker in _next_takers(world, backlog):
            withdraw_incident(world, WORKER_OVERDUE, backlog.id, f"{attempt.place} is at work")
            _wait(world, backlog)


@when_due(Backlog)
def judge_backlog(world: World, backlog: Backlog) -> None:
    takers = _next_takers(world, backlog)
    has_reason = not takers or not takers.isdisjoint(_occupied(world))
    if has_reason or backlog.had_reason:
        _wait(world, backlog, had_reason=has_reason)
        return
    world.update(backlog, due=None)
    reason = "tasks wait for it, and no sidecar takes them: does a host's config give it a command?"
    raise_incident(world, WORKER_OVERDUE, backlog.id, f"worker {backlog.id}: {reason}", agent=backlog.id)


def _next_takers(world: World, backlog: Backlog) -> set[str]:
    """All that would take the worker's next task. None while the spend limit holds it back."""
    task = next_task(world, backlog.id, _ANY_HOST)
    return set(takers_of(world.policy, task)) if task else set()


def _occupied(world: World) -> set[str]:
    """The workers that are busy, or whose trouble is told already."""
    unfit = {
        each.agent for each in world.open(Incident) if each.kind == WORKER_UNFIT.name and not each.is_over
    }
    paused = {each.worker for each in world.open(Pause) if each.due_at}  # With none, its probe is overdue.
    return unfit | paused | {each.worker for each in world.open(Attempt)}


def _wait(world: World, backlog: Backlog, *, had_reason: bool = False) -> None:
    due = world.watch + world.policy.legs_of(backlog.id).lost_after
    world.update(backlog, had_reason=had_reason, due=due)
