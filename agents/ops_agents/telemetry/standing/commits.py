"""Writes events as one step with the changes that they leave in the store."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ops_agents.sessions.state import Unwritten
from ops_agents.sessions.steps import Outboxes, finish_step, write_step
from ops_agents.telemetry.standing.store import Store
from ops_bus.events.base import Event


class LastCommit(NamedTuple):
    """Stored only while its events are being written."""

    agent: str
    step: Unwritten


def commit(
    host: Outboxes,
    store: Store,
    agent: str,
    events: Sequence[Event],
    changes: Mapping[tuple[type, str], object],
) -> None:
    unsaved = dict(changes)

    def remember(step: Unwritten) -> None:
        store.save(unsaved | {(LastCommit, ""): LastCommit(agent, step)})
        unsaved.clear()

    write_step(host, agent, events, remember, whose=agent)
    store.save(unsaved | {(LastCommit, ""): None})


def finish_last_commit(host: Outboxes, store: Store) -> None:
    for last in store.load(LastCommit):
        finish_step(host, last.agent, last.step)
    store.save({(LastCommit, ""): None})
