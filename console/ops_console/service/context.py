"""What the service offers to its effects.

Work that is waiting to be done is an open row. An effect acts on such rows, and closes them by publishing
an event. A crash in between repeats the act, so it needs a stable key.

    async def deliver(context: EffectContext) -> None:
        while True:
            await context.ready()
            for delivery in context.world.open(Delivery):
                await context.publish(DeliveryMade(...))
"""

from contextlib import suppress

from ops_bus.client.link import LINK_ERRORS, is_shared
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.outbox import Shipment
from ops_console.kernel.bookkeeping import OutboxProgress
from ops_console.rules.watch.state import WatchState
from ops_console.service.committer import Committer
from ops_console.service.publisher import ServicePublisher

LEASE_TICKS = 2.5  # A standby may take over after 3.


class EffectContext:
    """What an effect may read and do."""

    def __init__(self, home: Home, config: Config, committer: Committer, publisher: ServicePublisher) -> None:
        self.home = home
        self.config = config  # This host's commands, addresses and secrets. Thresholds are in `world.policy`.
        self.world = committer.world  # To read, never to change.
        self._committer, self._publisher = committer, publisher
        self._is_shared = is_shared(config)

    @property
    def is_acting(self) -> bool:
        """Whether this service leads and has caught up. Check it again before each act of a long series."""
        watch, ticker = self.world.get(WatchState, "watch"), self._publisher.ticker
        if watch is None or watch.leader != self._publisher.sender.name or self._committer.is_stuck:
            return False
        if self._is_shared:
            return ticker.is_current(within=LEASE_TICKS * self.world.policy.legs.tick)
        return ticker.has_caught_up

    async def ready(self) -> None:
        """Wait for the next commit (there is one each tick) after which this service may act."""
        await self._committer.next_commit()
        while not self.is_acting:
            await self._committer.next_commit()

    async def publish(self, *events: Event) -> None:
        """Publish as the service, and return once the events are folded and committed."""
        shipments = [self._publisher.shipment(event) for event in events]
        while shipments:  # After a reconnect they go again: the stream may have been lost with them in it.
            links = {await self._publisher.store_retrying(shipment) for shipment in shipments}
            while (shipments := self._uncommitted(shipments)) and links == {self._publisher.link}:
                await self._committer.next_commit()

    async def push(self, subject: str, payload: bytes) -> None:
        """Send a plain message, which may be lost."""
        with suppress(*LINK_ERRORS):
            if self._publisher.link:
                await self._publisher.link.publish(subject, payload)

    def _uncommitted(self, shipments: list[Shipment]) -> list[Shipment]:
        progress_id = OutboxProgress.id_of(self._publisher.sender.log_subject, self._publisher.source)
        seen = self._committer.record.get(OutboxProgress, progress_id)
        return [shipment for shipment in shipments if not (seen and seen.has(shipment.first))]
