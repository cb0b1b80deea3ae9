"""Writes events together with the state that they leave, so that they count once wherever we are killed.

The state is stored first, with the events and their ids, and the next sidecar writes those again.
"""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ops_agents.sessions.relay import RelayHost
from ops_agents.sessions.session import contained
from ops_agents.telemetry.standing.store import Store
from ops_bus.client.shipper import encode_checked
from ops_bus.events.base import Event
from ops_bus.outbox import Receipt
from ops_bus.subjects import Role, Sender

_log = logging.getLogger(__name__)


class Unwritten(NamedTuple):
    """Encoded events that may not all be in the outbox yet, and the id of the first."""

    agent: str
    source: str
    first: int
    bodies: tuple[bytes, ...]


def commit(
    host: RelayHost,
    store: Store,
    agent: str,
    events: Sequence[Event],
    changes: Mapping[tuple[type, str], object],
) -> None:
    unsaved, bodies = dict(changes), []
    for event in events:
        with contained(f"an event of {agent} was skipped", _log.warning):
            bodies.append(encode_checked(Sender(Role.AGENT, agent), event))

    def remember(first: Receipt, rest: Sequence[bytes]) -> None:
        store.save(unsaved | {(Unwritten, ""): Unwritten(agent, *first, tuple(rest))})
        unsaved.clear()

    if bodies:
        durable = any(each.is_durable for each in events)
        with host.outbox(agent) as outbox:
            outbox.append_all(bodies, remember, durable=durable)
            if durable:
                outbox.sync()
    store.save(unsaved | {(Unwritten, ""): None})


def finish_last_commit(host: RelayHost, store: Store) -> None:
    for last in store.load(Unwritten):
        with host.outbox(last.agent) as outbox:
            outbox.repeat(Receipt(last.source, last.first), last.bodies, durable=True)
            outbox.sync()
    store.save({(Unwritten, ""): None})
