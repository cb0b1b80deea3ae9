"""Which task a worker gets next, and what there is for a sidecar to bid for."""

from ops_bus.subjects import Sender
from ops_console.kernel import World, answers
from ops_console.rules.schedules.sensors import Sensor, is_due
from ops_console.rules.spend.limits import is_urgent, night_is_spent
from ops_console.rules.tasks.rows import Attempt, Check, Task


def next_task(world: World, worker: str, host: str) -> Task | None:
    """The most urgent task that the worker may start now, and the oldest of those."""
    table = world.policy.workers.get(worker)
    if table is None or world.queue_length(Attempt, f"{worker} on {host}") >= table.concurrency:
        return None
    queues = [f"from {source}" for source in table.sources] or ["ready"]
    heads = (next(world.queue(Task, name, backwards=True), None) for name in queues)
    best = max((task for task in heads if task), key=lambda task: task.rank, default=None)
    if best and not is_urgent(world, best) and night_is_spent(world):
        return None
    return best


@answers("work")
def on_offer(world: World, sender: Sender) -> dict[str, dict[str, bool]]:
    """For each sensor, worker and check in force: would a bid win now?"""
    policy = world.policy
    return {
        "sensors": {name: is_due(world, world.get(Sensor, name)) for name in policy.sensors},
        "workers": {name: next_task(world, name, sender.name) is not None for name in policy.workers},
        "checks": {name: world.queue_length(Check, f"wanted {name}") > 0 for name in policy.checks},
    }
