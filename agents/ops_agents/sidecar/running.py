"""Runs every duty, and starts again one that fails."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable

from filelock import FileLock, Timeout

from ops_agents.sidecar.host import Host
from ops_bus.config.schema import Config
from ops_bus.discovery import modules_of
from ops_bus.home import Home

Duty = Callable[[Host], Awaitable[None]]

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0

_log = logging.getLogger(__name__)


async def run_sidecar(home: Home, config: Config, duties: Iterable[Duty] | None = None) -> None:
    """Until cancelled. A second sidecar of one home would run each sensor twice, so it waits its turn."""
    lock = FileLock(home.subfolder("sidecar") / "lock", mode=0o600, thread_local=False)
    await _acquire(lock)
    host = Host(home, config)
    carrying = asyncio.create_task(host.courier.run())
    try:
        async with asyncio.TaskGroup() as tasks:
            for duty in _discovered() if duties is None else duties:
                tasks.create_task(_keep_up(duty, host))
            await asyncio.shield(carrying)  # It outlasts the duties, which may publish as they end.
    finally:
        try:
            await host.flush(1)
        finally:
            carrying.cancel()
            await asyncio.wait([carrying])
            lock.release()


def _discovered() -> list[Duty]:
    return [module.perform for module in modules_of(f"{__package__}.duties") if hasattr(module, "perform")]


async def _acquire(lock: FileLock) -> None:
    has_said = False
    while True:
        try:
            lock.acquire(blocking=False)
            return
        except Timeout:
            if not has_said:
                _log.warning("another sidecar holds %s; this one takes over when it ends", lock.lock_file)
            has_said = True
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
            _log.exception("the duty %s failed, and starts again in %gs", duty.__module__, pause)
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
