"""Tells the operator that the service has stopped watching. Other notices need the record and the bus."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from ops_bus.config.file import with_local_timezone
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_console.destinations.contract import Undelivered
from ops_console.destinations.programs import notify
from ops_console.health import Health
from ops_console.rules.notify.delivery import after_quiet_hours

TITLE = "ops-console: not watching"
_LOOK_EVERY = 1.0


async def tell_of_outages(home: Home, current_config: Callable[[], Config], health: Health) -> None:
    """Each address is told once of an outage that has lasted for `legs.lost_after`."""
    told: set[str] = set()
    since = time.monotonic()
    while True:
        await asyncio.sleep(_LOOK_EVERY)
        config, outage = current_config(), health.presence.outage
        if not outage:
            told, since = set(), time.monotonic()
        elif time.monotonic() - since > config.legs.lost_after and not _is_quiet(config):
            for url in set(config.notify.urls) - told:
                with suppress(Undelivered, OSError):
                    await notify(home, url, TITLE, outage, "warning", config.filing.timeout)
                    told.add(url)
            since = time.monotonic()  # Those that failed are tried again after as long.


def _is_quiet(config: Config) -> bool:
    now = time.time()
    return after_quiet_hours(now, with_local_timezone(config)) > now
