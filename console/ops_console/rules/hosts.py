"""What other hosts may learn of the policy."""

from ops_bus.config.schema import applied_by_hosts
from ops_bus.subjects import Sender
from ops_console.rules.kernel import World, answers


@answers("host_settings")
def host_settings(world: World, sender: Sender) -> dict[str, object]:
    return applied_by_hosts(world.policy)
