"""What a rule is written with.

@on(StopOrdered)
def stop(world: World, event: StopOrdered, sender: Sender) -> None:
    run = world.require(Run, event.run)
    ...
"""

from ops_bus.subjects import Sender
from ops_console.kernel.book import answers, on, on_change, when_due
from ops_console.kernel.row import Queues, Refused, Row, Transitions
from ops_console.kernel.world import World

__all__ = [
    "Queues",
    "Refused",
    "Row",
    "Sender",
    "Transitions",
    "World",
    "answers",
    "on",
    "on_change",
    "when_due",
]
