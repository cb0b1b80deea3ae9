"""Everything outside a leg that it touches. `ops_agents.testing` puts a pretence in its place."""

import os
import time
from collections.abc import Callable, MutableMapping

from ops_agents import joining
from ops_agents.checkpoints.storage import Storage
from ops_agents.checkpoints.token import Token
from ops_agents.legs.connection import Connection
from ops_agents.legs.handoff import Start, start_successor
from ops_agents.legs.notes import Notes
from ops_bus.client.clients import Client
from ops_bus.config.file import config_or_defaults
from ops_bus.home import Home
from ops_bus.subjects import Role, Sender


class Surroundings:
    def __init__(self) -> None:
        self.home = Home.find()
        self.config = config_or_defaults(self.home.config)
        self.environ: MutableMapping[str, str] = os.environ

    def now(self) -> float:
        return time.monotonic()

    def connect(self, agent: str) -> Connection:
        return Client(Sender(Role.AGENT, agent), self.home, self.config)

    def storage(self, agent: str) -> Storage:
        return Storage(self.home, self.config, agent)

    def joined(self) -> joining.Joined | None:
        return joining.joined()

    def start(self, start: Start | None, token: Token, notes: Notes) -> object:
        return start_successor(start, token, notes, self.storage(token.agent))


current: Callable[[], Surroundings] = Surroundings
