"""Writes the events of one step so that they count once, wherever the sidecar is killed.

The state after the step is stored first, with its events and their ids. The next sidecar writes those again.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Protocol

from ops_agents.sessions.session import contained
from ops_agents.sessions.state import Unwritten
from ops_bus.client.shipper import encode_checked
from ops_bus.events.base import Event
from ops_bus.outbox import Outbox, Receipt
from ops_bus.subjects import Role, Sender

_log = logging.getLogger(__name__)


class Outboxes(Protocol):
    def outbox(self, agent: str) -> AbstractContextManager[Outbox]: ...


def write_step(
    host: Outboxes, agent: str, events: Iterable[Event], remember: Callable[[Unwritten], None], *, whose: str
) -> None:
    """`remember` stores the state, before any event is written. `whose` names the step in a warning."""
    bodies, durable = [], False
    with contained(f"a part of {whose} was skipped", _log.warning):
        for event in events:
            with contained(f"an event of {whose} was skipped", _log.warning):
                bodies.append(encode_checked(Sender(Role.AGENT, agent), event))
                durable |= event.is_durable

    def announce(first: Receipt, rest: Sequence[bytes]) -> None:
        remember(Unwritten(source=first.source, first=first.place, bodies=tuple(rest)))

    if bodies:
        with host.outbox(agent) as outbox:
            outbox.append_all(bodies, announce, durable=durable)
            if durable:
                outbox.sync()


def finish_step(host: Outboxes, agent: str, step: Unwritten) -> None:
    with host.outbox(agent) as outbox:
        outbox.repeat(Receipt(step.source, step.first), step.bodies, durable=True)
        outbox.sync()
