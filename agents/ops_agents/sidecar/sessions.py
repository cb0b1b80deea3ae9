"""Relays the sessions of agent CLIs that hooks report on this host."""

import asyncio
from collections.abc import Callable
from itertools import count

from ops_agents.hooks.spool import Spool
from ops_agents.jobs.host import Host
from ops_agents.sessions.relay import Relay

_POLL = 0.2
_POLLS_PER_TRANSCRIPT_LOOK = 3
_REMEMBER_FOR = 90 * 86400  # The CLIs keep a session for 30 days.


async def relay_sessions(host: Host) -> None:
    await asyncio.to_thread(Spool(host.home.folder).forget, _REMEMBER_FOR)
    relay = await asyncio.to_thread(Relay, host)
    async with asyncio.TaskGroup() as tasks:  # Apart, so that a long transcript delays no heartbeat.
        tasks.create_task(_relay(relay))
        tasks.create_task(_beat(relay, host.config.legs.heartbeat))


async def _relay(relay: Relay) -> None:
    for poll in count():
        while await _to_its_end(relay.publish_notes):
            pass
        relay.mirror_inboxes()
        if poll % _POLLS_PER_TRANSCRIPT_LOOK == 0:
            await _to_its_end(relay.follow_transcripts)
        await asyncio.sleep(_POLL)


async def _to_its_end(step: Callable[[], bool | None]) -> bool | None:
    """In a thread. A sidecar that is stopped waits for it, so the outbox stays open for its events."""
    work = asyncio.ensure_future(asyncio.to_thread(step))
    try:
        return await asyncio.shield(work)
    finally:
        await asyncio.wait([work])


async def _beat(relay: Relay, period: float) -> None:
    while True:
        relay.beat()
        await asyncio.sleep(period)
