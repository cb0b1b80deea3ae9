"""Tells a sidecar what work it could win now."""

from collections.abc import Mapping

from ops_console.kernel import Sender, World, answers
from ops_console.rules.challenges.summonses import next_job
from ops_console.rules.jobs.starts import offers_to
from ops_console.rules.schedules.sensors import Sensor, is_due
from ops_console.rules.tasks.leases import next_task
from ops_console.rules.tasks.rows import Check


@answers("work")
def on_offer(world: World, sender: Sender) -> dict[str, Mapping[str, object]]:
    """By the config's table and the name in it. Whatever is in force is listed, with false if it has none."""
    policy = world.policy
    return {
        "agents": offers_to(world, sender.name),
        "sensors": {name: is_due(world, world.get(Sensor, name)) for name in policy.sensors},
        "workers": {name: next_task(world, name, sender.name) is not None for name in policy.workers},
        "checks": {name: world.queue_length(Check, f"wanted {name}") > 0 for name in policy.checks},
        "review": {"": bool(next_job(world, sender))},
    }
