"""What a leg finds around it: the config, the clock, the bus, and the run that it begins or joins."""

import os
import time
from collections.abc import MutableMapping
from typing import Any, ClassVar, NamedTuple, Protocol

from ops_agents.checkpoints import CheckpointError, Storage
from ops_agents.legs import joining
from ops_agents.legs.budget import Budget
from ops_agents.legs.endings import ADOPTED, IS_THE_COMMAND, Notes
from ops_agents.legs.handoff import Start, Token, start_successor
from ops_agents.legs.joining import LegIdentity
from ops_agents.legs.told import ToldCalls
from ops_bus.client.clients import Client
from ops_bus.client.shipper import QuestionRefused
from ops_bus.config.file import config_or_defaults
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.messages import Message
from ops_bus.subjects import Role, Sender
from ops_bus.warning import warn_once

MAX_SCOPE = 1000


class Connection(Protocol):
    """The part of `ops_bus.Client` that a leg uses."""

    def publish(self, event: Event, /) -> object: ...
    def beat(self, event: Event, /) -> object: ...
    def inbox(self) -> tuple[Message, ...]: ...
    def ask(self, topic: str, timeout: float = ..., **args: Any) -> Any: ...
    def close(self) -> object: ...


class LegContext:
    """A leg's access to the config, the environment, the clock, the bus, the disk and new processes.

    `ops_agents.testing` replaces it with a fake.
    """

    replacement: ClassVar["LegContext | None"] = None

    def __init__(self, home: Home | None = None) -> None:
        self.home = home or Home.find()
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

    def told_calls(self) -> ToldCalls | None:
        """None if no receiver of this home could hear a leg's calls too."""
        told = ToldCalls.of_wrapper(self.environ)
        return told or (ToldCalls.of_this_process(self.home) if self.config.otlp.listen else None)

    def joined(self) -> LegIdentity | None:
        return joining.joined()

    def start(self, start: Start | None, token: Token, notes: Notes) -> object:
        return start_successor(start, token, notes, self.storage(token.agent))


class LegOrigin(NamedTuple):
    """What a new leg starts from."""

    identity: LegIdentity
    budget: Budget
    token: Token | None
    notes: Notes  # Without a wrapper there are never any.
    is_a_part: bool = False  # Of the wrapped command whose leg it has adopted.


def answer_to(connection: Connection, topic: str, timeout: float = 2.0, **args: Any) -> Any:
    """The service's answer. None if no service answers, or if it refuses."""
    try:
        return connection.ask(topic, timeout, **args)
    except QuestionRefused:
        return None


def origin_of(
    agent: str, scope: str, budget: float | None, resume: str | None, context: LegContext
) -> LegOrigin:
    """Whether a new leg begins a run, resumes a handoff, or adopts the leg of its wrapper."""
    wrapper = context.joined()
    if wrapper and (wrapper.agent != agent or (scope and wrapper.scope not in ("", scope))):
        wrapper = None
    scope = scope or (wrapper.scope if wrapper else "")
    token = _inherited_token(agent, scope, context) if resume is None else _given_token(resume, agent, scope)
    identity = LegIdentity(agent, token.run, token.leg, token.scope) if token else None
    notes = Notes(context.environ.get(joining.NOTES, ""))
    if wrapper and (not token or token.run == wrapper.run) and _is_first_to_adopt(notes):
        adopted = identity or LegIdentity(agent, wrapper.run, wrapper.leg, scope)
        if not (is_a_part := joining.is_a_part()):
            notes.leave(IS_THE_COMMAND)
        return LegOrigin(adopted, _smaller_budget(budget, context), token, notes, is_a_part)
    identity = identity or LegIdentity(agent, joining.new_run_id(), 1, scope)
    return LegOrigin(identity, Budget(budget, context.now), token, Notes(""))


def checked_scope(scope: object) -> str:
    """Raises ValueError for a long one, since every event and heartbeat of the leg carries it."""
    text = str(scope or "").encode(errors="replace").decode()
    if len(text) > MAX_SCOPE:
        raise ValueError(f"the scope has {len(text):,} characters; the limit is {MAX_SCOPE:,}")
    return text


def _given_token(text: str, agent: str, scope: str) -> Token:
    token = Token.parse(text)
    if not token.is_for(agent, scope):
        raise CheckpointError(
            f"the token resumes agent {token.agent!r} in scope {token.scope!r}, not {agent!r} in {scope!r}"
        )
    return token


def _inherited_token(agent: str, scope: str, context: LegContext) -> Token | None:
    """A successor may open other legs as well, and start processes: only one leg resumes."""
    if not (text := context.environ.get(joining.RESUME)):
        return None
    token = Token.parse(text)
    if token.is_for(agent, scope):
        return token if context.environ.pop(joining.RESUME, "") == text else None
    if token.agent == agent:
        warn_once("scope", f"the handoff is for scope {token.scope!r}, so {scope!r} begins a new run")
    return None


def _is_first_to_adopt(notes: Notes) -> bool:
    """A wrapped script may open several legs. The later ones are runs of their own."""
    return notes.leave(ADOPTED) or notes.read(ADOPTED) is None


def _smaller_budget(own: float | None, context: LegContext) -> Budget:
    wrappers, began = (context.environ.get(name) for name in (joining.BUDGET, joining.BEGAN))
    budgets = [float(budget) for budget in (own, wrappers) if budget]
    return Budget(min(budgets, default=None), context.now, float(began) if began else None)
