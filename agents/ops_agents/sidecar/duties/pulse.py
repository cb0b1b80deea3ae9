"""The sidecar's own heartbeat."""

import asyncio

from ops_agents.sidecar.host import Host
from ops_bus.events.runs import SidecarAlive

WHILE_CUT_OFF = 0.25


async def perform(host: Host) -> None:
    while True:
        while not host.courier.link:
            await asyncio.sleep(WHILE_CUT_OFF)
        host.beat(SidecarAlive())
        await asyncio.sleep(host.config.legs.heartbeat)
