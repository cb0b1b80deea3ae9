"""Agents read some settings from their own host's file, which may disagree with a shared policy."""

import asyncio
import logging

from ops_agents.sidecar.host import Host
from ops_bus.client.address import is_shared
from ops_bus.config.schema import applied_by_hosts

ASK_AGAIN, LOOK_EVERY = 2.0, 60.0

_log = logging.getLogger(__name__)


async def perform(host: Host) -> None:
    here = applied_by_hosts(host.config)
    said: dict[str, object] = {}
    while is_shared(host.config):
        policy = await host.ask("host_settings")
        for key, value in (policy or {}).items():
            if value not in (here.get(key, value), said.get(key)):
                said[key] = value
                _log.warning(
                    "%s is %s on this host and %s in the policy: set it in %s too",
                    *(key, here[key], value, host.home.config),
                )
        await asyncio.sleep(LOOK_EVERY if policy else ASK_AGAIN)
