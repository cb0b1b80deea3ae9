"""This host's connection to the bus, which publishes for the sidecar and for all its agents."""

import asyncio
import logging
import socket
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any

from ops_bus.client.link import denies
from ops_bus.client.shipper import Shipper
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.messages import Message
from ops_bus.outbox import Outbox, Receipt
from ops_bus.subjects import Role, Sender, checked_name, name_from

Job = Awaitable[None]  # Work that this host has won.

ASK_TIMEOUT = 2.0
DENIED_FOR = 60.0  # A denial shows only as a timeout, which holds up other bids.
FIRST_PAUSE, LONGEST_PAUSE = 0.005, 1.0

_log = logging.getLogger(__name__)


class Host:
    """This host's settings and connection. Made in the running loop; only its coroutines need that thread."""

    def __init__(self, home: Home, config: Config) -> None:
        self.home, self.config = home, config
        self.name = config.bus.host or name_from(socket.gethostname())
        self.early_bids: dict[str, float] = {}  # By job, the last due time that it bid for by its own clock.
        self.starting: set[str] = set()  # Its bids for starts, until they have lost or their runs have begun.
        self._denied_until: dict[str, float] = {}
        self.shipper = Shipper(home, config, self._sender(None), asyncio.get_running_loop(), _log.warning)

    def publish(self, event: Event, agent: str | None = None) -> Receipt:
        return self.shipper.publish(self._sender(agent), event)

    @contextmanager
    def outbox(self, agent: str) -> Iterator[Outbox]:
        """For a caller that writes the agent's events itself. They are shipped afterwards."""
        yield self.shipper.outbox_of(sender := self._sender(agent))
        self.shipper.ship_soon(sender)

    def beat(self, event: Event, agent: str | None = None) -> None:
        self.shipper.beat(self._sender(agent), event)

    def inbox(self, agent: str) -> tuple[Message, ...]:
        """Empty at the first call, which starts following that agent's inbox."""
        return self.shipper.inbox(checked_name(agent))

    async def ask(self, topic: str, **args: Any) -> Any:
        """A service's answer, or None if none came. Raises QuestionRefused."""
        return await self.shipper.ask(self._sender(None), topic, args, ASK_TIMEOUT)

    async def can_ask_as(self, agent: str) -> bool:
        """Whether the service answers this host in the agent's name, as a wrapper will need it to."""
        if time.monotonic() < self._denied_until.get(agent, 0):
            return False
        sender, link = self._sender(agent), self.shipper.link
        if await self.shipper.ask(sender, "start", {"bid": "", "agent": agent}, ASK_TIMEOUT):
            return True
        if link and link.last_error and denies(link.last_error, sender.question_subject):
            if agent not in self._denied_until:
                _log.warning("%s does not start here: the bus's permissions do not cover that agent", agent)
            self._denied_until[agent] = time.monotonic() + DENIED_FOR
        return False

    async def bid(self, bid: Event, topic: str, /, **args: Any) -> Any:
        """Publish a bid, and return the answer on `topic` once the service has folded it, however late."""
        source, place = self.publish(bid)
        waits = pauses()
        while True:
            await asyncio.sleep(next(waits))
            is_folded = await self.ask("folded", source=source, place=place)
            if is_folded and (answer := await self.ask(topic, **args)) is not None:
                return answer

    def _sender(self, agent: str | None) -> Sender:
        return Sender(Role.SIDECAR, self.name) if agent is None else Sender(Role.AGENT, checked_name(agent))


def pauses() -> Iterator[float]:
    """The growing pauses between two questions to the service, without end."""
    pause = FIRST_PAUSE
    while True:
        yield pause
        pause = min(2 * pause, LONGEST_PAUSE)
