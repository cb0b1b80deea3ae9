"""What the service offers to its effects.

Work that is waiting to be done is an open row. An effect acts on such rows, and closes them by publishing
an event. A crash in between repeats the act, so it needs a stable key.

    async def deliver(context: EffectContext) -> None:
        async for world in context.commits():
            for delivery in world.open(Delivery):
                await context.publish(DeliveryMade(...))
"""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import count

import msgspec

from ops_bus.client.jetstream import store
from ops_bus.client.link import LINK_ERRORS, BusDown, Link, is_shared
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.messages import Inbox
from ops_bus.outbox import Shipment
from ops_bus.subjects import Role, Sender, name_from
from ops_console.kernel import World
from ops_console.kernel.bookkeeping import OutboxProgress
from ops_console.rules.watch.state import WatchState
from ops_console.service.folding import Committer
from ops_console.service.ticker import Ticker

LEASE_TICKS = 2.5  # A standby may take over after 3.


class EffectContext:
    """What an effect may read and do. It publishes straight to the stream, with no outbox."""

    def __init__(self, home: Home, config: Config, committer: Committer) -> None:
        self.home = home
        self.config = config  # This host's commands, addresses and secrets. Thresholds are in `world.policy`.
        self.world = committer.world  # To read, never to change.
        self.writer = committer.writer  # For pruning. A second writer could race with it.
        self.sender = Sender(Role.SERVICE, _lasting_name(home))
        self.link: Link | None = None  # The watcher sets these two for each connection.
        self.ticker = Ticker()
        self._committer, self._committed = committer, asyncio.Event()
        self._source, self._places = secrets.token_hex(8), count()
        self._is_shared = is_shared(config)

    @property
    def is_acting(self) -> bool:
        """Whether this service leads and has caught up. Check it again before each act of a long series."""
        watch = self.world.get(WatchState, "watch")
        if watch is None or watch.leader != self.sender.name or self._committer.is_stuck:
            return False
        if self._is_shared:
            return self.ticker.is_current(within=LEASE_TICKS * self.world.policy.legs.tick)
        return self.ticker.has_caught_up

    async def commits(self) -> AsyncIterator[World]:
        """The world after each commit (there is one each tick) at which this service may act."""
        while True:
            await self._committed.wait()
            if self.is_acting:
                yield self.world

    async def next_config(self) -> Config:
        """The config that the next `config apply` loads."""
        known = self.config
        while self.config is known:
            await self._committed.wait()
        return self.config

    def announce_commit(self) -> None:
        self._committed.set()
        self._committed.clear()

    async def publish(self, *events: Event) -> None:
        """Publish as the service, and return once the events are folded and committed."""
        shipments = [Shipment(self._source, next(self._places), [body]) for body in map(codec.encode, events)]
        while shipments:  # After a reconnect they go again: the stream may have been lost with them in it.
            links = {await self._store(shipment) for shipment in shipments}
            while (shipments := self._uncommitted(shipments)) and links == {self.link}:
                await self._committed.wait()

    async def push(self, subject: str, inbox: Inbox) -> None:
        """Send an inbox as a plain message, which may be lost."""
        with suppress(*LINK_ERRORS):
            if self.link:
                await self.link.publish(subject, msgspec.msgpack.encode(inbox.within(self.link.max_payload)))

    async def _store(self, shipment: Shipment) -> Link:
        """Return once the stream has it, however long the bus is down, with the link that took it."""
        while True:
            if link := self.link:
                with suppress(BusDown):
                    await store(link, self.sender, shipment)
                    return link
            await asyncio.sleep(0.25)

    def _uncommitted(self, shipments: list[Shipment]) -> list[Shipment]:
        progress_id = OutboxProgress.id_of(self.sender.log_subject, self._source)
        seen = self._committer.record.get(OutboxProgress, progress_id)
        return [shipment for shipment in shipments if not (seen and seen.has(shipment.first))]


def _lasting_name(home: Home) -> str:
    """The same after a restart, so that a leader need not wait out its own lease."""
    file = home.subfolder("service") / "name"
    if not (file.exists() and file.read_text()):
        file.write_text(f"{name_from(socket.gethostname())[:40]}-{secrets.token_hex(2)}")
    return name_from(file.read_text())
