"""Runs the sidecar's duties, and starts again one that fails."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from itertools import count

from filelock import FileLock, Timeout

from ops_agents.jobs.bidding import bid_for_work
from ops_agents.jobs.host import Host
from ops_agents.jobs.reviews import run_reviews
from ops_agents.sidecar.health import compare_settings, send_heartbeats
from ops_agents.sidecar.leftovers import ship_leftovers
from ops_agents.sidecar.sessions import relay_sessions
from ops_bus.config.schema import Config
from ops_bus.home import Home

Duty = Callable[[Host], Awaitable[None]]

DUTIES = (compare_settings, ship_leftovers, send_heartbeats, run_reviews, relay_sessions, bid_for_work)

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0

_log = logging.getLogger(__name__)


async def run_sidecar(home: Home, config: Config, duties: Iterable[Duty] = DUTIES) -> None:
    """Until cancelled. A second sidecar of one home would run each sensor twice, so it waits its turn."""
    lock = FileLock(home.subfolder("sidecar") / "lock", mode=0o600, thread_local=False)
    await _acquire(lock)
    host = Host(home, config)
    shipping = asyncio.create_task(host.shipper.run())
    try:
        async with asyncio.TaskGroup() as tasks:
            for duty in duties:
                tasks.create_task(_keep_up(duty, host))
            await asyncio.shield(shipping)  # It outlasts the duties, which may publish as they end.
    finally:
        try:
            await host.shipper.flush(1)
        finally:
            shipping.cancel()
            await asyncio.wait([shipping])
            lock.release()


async def _acquire(lock: FileLock) -> None:
    for attempt in count():
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return
        if attempt == 0:
            _log.warning("another sidecar holds %s; this one takes over when it ends", lock.lock_file)
        await asyncio.sleep(FIRST_PAUSE)


async def _keep_up(duty: Duty, host: Host) -> None:
    """A duty that returns has nothing to do on this host."""
    pause = FIRST_PAUSE
    while True:
        began = time.monotonic()
        try:
            return await duty(host)
        except Exception:
            if time.monotonic() - began > LONGEST_PAUSE:
                pause = FIRST_PAUSE
            _log.exception("the duty %s failed, and starts again in %gs", duty.__name__, pause)
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
