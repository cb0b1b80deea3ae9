"""Everything outside a leg that it touches. `ops_agents.testing` replaces it with a fake."""

import os
import time
from collections.abc import MutableMapping
from typing import Any, ClassVar, Protocol

from ops_agents.checkpoints.storage import Storage
from ops_agents.legs import joining
from ops_agents.legs.handoff import Start, Token, start_successor
from ops_agents.legs.notes import Notes
from ops_bus.client.clients import Client
from ops_bus.client.inboxes import QuestionRefused
from ops_bus.config.file import config_or_defaults
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.messages import Message
from ops_bus.subjects import Role, Sender


class Connection(Protocol):
    """The part of `ops_bus.Client` that a leg uses."""

    def publish(self, event: Event, /) -> object: ...
    def beat(self, event: Event, /) -> object: ...
    def inbox(self) -> tuple[Message, ...]: ...
    def ask(self, topic: str, timeout: float = ..., **args: Any) -> Any: ...
    def close(self) -> object: ...


def answer_to(connection: Connection, topic: str, timeout: float = 2.0, **args: Any) -> Any:
    """The service's answer. None if no service answers, or if it refuses."""
    try:
        return connection.ask(topic, timeout, **args)
    except QuestionRefused:
        return None


class LegContext:
    """A leg's access to the config, the environment, the clock, the bus, the disk and new processes."""

    replacement: ClassVar["LegContext | None"] = None

    def __init__(self) -> None:
        self.home = Home.find()
        self.config = config_or_defaults(self.home.config)
        self.environ: MutableMapping[str, str] = os.environ

    @classmethod
    def current(cls) -> "LegContext":
        return cls.replacement or cls()

    def now(self) -> float:
        return time.monotonic()

    def connect(self, agent: str) -> Connection:
        return Client(Sender(Role.AGENT, agent), self.home, self.config)

    def storage(self, agent: str) -> Storage:
        return Storage(self.home, self.config, agent)

    def joined(self) -> joining.LegIdentity | None:
        return joining.joined()

    def start(self, start: Start | None, token: Token, notes: Notes) -> object:
        return start_successor(start, token, notes, self.storage(token.agent))
