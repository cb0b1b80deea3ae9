"""What a duty may use: this host's settings, and one link that speaks for the sidecar and all its agents."""

import asyncio
import logging
import socket
from typing import Any

from ops_bus.client.shipper import Shipper
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.mail import Message
from ops_bus.outbox import Receipt
from ops_bus.subjects import Role, Sender, checked_name, name_from

_log = logging.getLogger(__name__)


class Host:
    """Made inside the running loop. All but `ask` and `flush` may be called from any thread."""

    def __init__(self, home: Home, config: Config) -> None:
        self.home, self.config = home, config
        self.name = config.bus.host or name_from(socket.gethostname())
        self.courier = Shipper(home, config, self._sender(None), asyncio.get_running_loop(), _log.warning)

    def publish(self, event: Event, agent: str | None = None) -> Receipt:
        return self.courier.publish(self._sender(agent), event)

    def beat(self, event: Event, agent: str | None = None) -> None:
        self.courier.beat(self._sender(agent), event)

    def inbox(self, agent: str) -> tuple[Message, ...]:
        """Empty at the first call, which starts following that agent's inbox."""
        return self.courier.inbox(checked_name(agent))

    async def ask(
        self, topic: str, agent: str | None = None, timeout: float = 2.0, **args: Any
    ) -> Any | None:
        """A service's answer, or None if none came. Raises QuestionRefused."""
        return await self.courier.ask(self._sender(agent), topic, args, timeout)

    async def flush(self, timeout: float = 2.0) -> bool:
        return await self.courier.flush(timeout)

    def _sender(self, agent: str | None) -> Sender:
        return Sender(Role.SIDECAR, self.name) if agent is None else Sender(Role.AGENT, checked_name(agent))
