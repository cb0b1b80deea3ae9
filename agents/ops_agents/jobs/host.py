"""What a duty may use: this host's settings, and one link that speaks for the sidecar and all its agents."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Iterator
from typing import Any

from ops_bus.client.shipper import Shipper
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.events.work import CheckBid, LeaseBid, SensorBid
from ops_bus.home import Home
from ops_bus.messages import Message
from ops_bus.outbox import Receipt
from ops_bus.subjects import Role, Sender, checked_name, name_from

Job = Awaitable[None]  # Work that this host has won.

_log = logging.getLogger(__name__)


class Host:
    """Made inside the running loop. All but `ask` and `flush` may be called from any thread."""

    def __init__(self, home: Home, config: Config) -> None:
        self.home, self.config = home, config
        self.name = config.bus.host or name_from(socket.gethostname())
        self.shipper = Shipper(home, config, self._sender(None), asyncio.get_running_loop(), _log.warning)

    def publish(self, event: Event, agent: str | None = None) -> Receipt:
        return self.shipper.publish(self._sender(agent), event)

    def beat(self, event: Event, agent: str | None = None) -> None:
        self.shipper.beat(self._sender(agent), event)

    def inbox(self, agent: str) -> tuple[Message, ...]:
        """Empty at the first call, which starts following that agent's inbox."""
        return self.shipper.inbox(checked_name(agent))

    async def ask(
        self, topic: str, agent: str | None = None, timeout: float = 2.0, **args: Any
    ) -> Any | None:
        """A service's answer, or None if none came. Raises QuestionRefused."""
        return await self.shipper.ask(self._sender(agent), topic, args, timeout)

    async def flush(self, timeout: float = 2.0) -> bool:
        return await self.shipper.flush(timeout)

    def _sender(self, agent: str | None) -> Sender:
        return Sender(Role.SIDECAR, self.name) if agent is None else Sender(Role.AGENT, checked_name(agent))


FIRST_PAUSE, LONGEST_PAUSE = 0.005, 1.0


def pauses() -> Iterator[float]:
    """Between two questions to the service."""
    pause = FIRST_PAUSE
    while True:
        yield pause
        pause = min(2 * pause, LONGEST_PAUSE)


async def settle(host: Host, bid: SensorBid | LeaseBid | CheckBid, topic: str) -> dict[str, Any]:
    """The answer on `topic`, once the bid has been folded. It waits for as long as that takes."""
    source, place = host.publish(bid)
    waits = pauses()
    while True:
        await asyncio.sleep(next(waits))
        if await host.ask("folded", source=source, place=place):
            answer: dict[str, Any] | None = await host.ask(topic, bid=bid.bid)
            if answer is not None:
                return answer
