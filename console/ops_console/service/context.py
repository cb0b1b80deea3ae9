"""What an effect works with.

An effect is an open row. Each module in `effects/` has an `async def perform(desk)`, which acts on such
rows and closes them by publishing an event. A crash in between repeats the act, so it needs a stable key.

    async def perform(desk: Desk) -> None:
        while True:
            await desk.ready()
            for delivery in desk.world.open(Delivery):
                await desk.publish(Delivered(...))
"""

from typing import Protocol

from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_console.kernel import World


class EffectContext(Protocol):
    home: Home

    @property
    def config(self) -> Config:
        """This host's file, for commands, addresses and secrets. Thresholds come from `world.policy`."""

    @property
    def world(self) -> World:
        """To read, never to change."""

    @property
    def is_acting(self) -> bool:
        """This service leads and has caught up. Check it again before each act of a long series."""

    async def ready(self) -> None:
        """Wait for the next commit (there is one each tick) after which this service may act."""

    async def publish(self, *events: Event) -> None:
        """Publish as the service, and return once the events are folded and committed."""

    async def push(self, subject: str, payload: bytes) -> None:
        """Send a plain message, which may be lost."""
