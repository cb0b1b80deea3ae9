"""Which workers take a task, and the incident for one that is waited for and that none takes."""

from ops_bus.config.schema import Config
from ops_bus.config.work import WorkerTable
from ops_bus.events.watch import PolicyApplied
from ops_console.kernel import Sender, World, on, on_change
from ops_console.rules.incidents import IncidentKind, clear_incident, find_incident, raise_incident
from ops_console.rules.tasks.rows import Task

NO_WORKER = IncidentKind(
    "no_worker",
    raised="No worker takes a subtask that its parent waits for.",
    clears="One does, or either task moves on.",
    is_wait=True,
)


def queues_of(worker: WorkerTable) -> list[str]:
    return [f"from {source}" for source in worker.sources] or ["ready"]


def has_work(world: World, worker: str) -> bool:
    table = world.policy.workers.get(worker)
    return table is not None and any(world.queue_length(Task, name) for name in queues_of(table))


def takers_of(policy: Config, task: Task) -> list[str]:
    offered = set(task.offered_in)
    return [name for name, worker in policy.workers.items() if offered.intersection(queues_of(worker))]


def inheritance(policy: Config, parent: Task | None, source: str) -> tuple[str, ...]:
    """A subtask goes to its parent's workers, unless a worker asks for its own source by name."""
    is_routed = any(source in worker.sources for worker in policy.workers.values())
    return parent.offered_in if parent and not is_routed else ()


@on_change(Task)
def follow_task(world: World, before: Task | None, task: Task) -> None:
    states = (before and before.state, task.state)
    if task.parent_task and "open" in states:
        _look_at(world, world.require(Task, task.id))
    if "waiting" in states:
        for subtask in list(world.queue(Task, f"under {task.id}")):
            _look_at(world, subtask)


@on(PolicyApplied)
def follow_policy(world: World, event: PolicyApplied, sender: Sender) -> None:
    for task in [each for each in world.queue(Task, "unclosed") if each.parent_task]:
        _look_at(world, task)


def _look_at(world: World, task: Task) -> None:
    parent = world.get(Task, task.parent_task)
    if not (parent and _is_stranded(world.policy, task, parent)):
        clear_incident(world, NO_WORKER, task.id, "it no longer waits in vain")
    elif (known := find_incident(world, NO_WORKER, task.id)) is None or known.cleared_at is not None:
        reason = (
            f'no worker takes task "{task.subject[:200]}", for which task {parent.id} waits: '
            f"add {task.source} to a worker's sources, or close it"
        )
        raise_incident(world, NO_WORKER, task.id, reason, evidence={"task": task.id})


def _is_stranded(policy: Config, task: Task, parent: Task) -> bool:
    """A list that no worker takes, or a queue with no workers at all, is worked on by people."""
    if (task.state, parent.state) != ("open", "waiting") or takers_of(policy, task):
        return False
    return bool(parent.attempts or takers_of(policy, parent) or (policy.workers and not parent.imported_from))
