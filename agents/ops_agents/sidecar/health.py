"""Sends the sidecar's heartbeat, and compares this host's settings with the policy."""

import asyncio
import logging

from ops_agents.jobs.host import Host
from ops_bus.client.link import is_shared
from ops_bus.config.schema import applied_by_hosts
from ops_bus.events.runs import SidecarAlive

WHILE_CUT_OFF = 0.25
ASK_AGAIN, LOOK_EVERY = 2.0, 60.0

_log = logging.getLogger(__name__)


async def send_heartbeats(host: Host) -> None:
    while True:
        while not host.shipper.link:
            await asyncio.sleep(WHILE_CUT_OFF)
        host.beat(SidecarAlive())
        await asyncio.sleep(host.config.legs.heartbeat)


async def compare_settings(host: Host) -> None:
    """Warns where this host's file, from which agents read some settings, differs from a shared policy."""
    here = applied_by_hosts(host.config)
    reported: dict[str, object] = {}
    while is_shared(host.config):
        policy = await host.ask("host_settings")
        for key, value in (policy or {}).items():
            if value not in (here.get(key, value), reported.get(key)):
                reported[key] = value
                _log.warning(
                    "%s is %s on this host and %s in the policy: set it in %s too",
                    *(key, here[key], value, host.home.config),
                )
        await asyncio.sleep(LOOK_EVERY if policy else ASK_AGAIN)
