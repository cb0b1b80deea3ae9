"""Asks the service what is on offer, bids for what this host can run, and runs what it wins."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from ops_agents.jobs.commands import CannotStart
from ops_agents.jobs.host import Host, Job
from ops_agents.jobs.sensors import win_sensor
from ops_agents.jobs.tasks import remove_old_folders, win_check, win_lease
from ops_bus.config.work import CommandTable
from ops_bus.events.tasks import WorkerUnfit

ASK_EVERY = 0.5
TIDY_EVERY = 3600
CHECKS_AT_ONCE = 4  # Of one name.

_WINNERS: dict[str, Callable[[Host, str, Any], Awaitable[Job | None]]] = {
    "sensors": win_sensor,
    "checks": win_check,
    "workers": win_lease,
}

_log = logging.getLogger(__name__)


async def bid_for_work(host: Host) -> None:
    async with asyncio.TaskGroup() as jobs:
        jobs.create_task(_keep_tidy(host))
        await _Bidder(host, jobs).keep_bidding()


async def _keep_tidy(host: Host) -> None:
    while True:
        if host.config.workers:
            with contextlib.suppress(OSError):
                await asyncio.to_thread(remove_old_folders, host.home)
        await asyncio.sleep(TIDY_EVERY)


class _Bidder:
    def __init__(self, host: Host, jobs: asyncio.TaskGroup) -> None:
        self._host, self._jobs = host, jobs
        self._changed = asyncio.Event()
        self._running: list[tuple[str, str]] = []
        self._reported: dict[tuple[str, str], str] = {}

    async def keep_bidding(self) -> None:
        while True:
            began = time.monotonic()
            self._changed.clear()
            mine = self._runnable()
            offers = await self._host.ask("work") if mine else None
            if offers:
                await asyncio.gather(*(self._consider(*job, offers[job[0]].get(job[1])) for job in mine))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(
                    min(ASK_EVERY, self._host.config.legs.tick) - time.monotonic() + began
                ):
                    await self._changed.wait()

    def _runnable(self) -> list[tuple[str, str, CommandTable]]:
        """A table without a command is for other hosts."""
        config = self._host.config
        return [
            (kind, name, table)
            for kind in _WINNERS
            for name, table in getattr(config, kind).items()
            if table.command
        ]

    async def _consider(self, kind: str, name: str, table: CommandTable, offered: bool | None) -> None:
        key = (kind, name)
        if offered is None and self._is_news(key, "not in force"):
            _log.warning("[%s.%s] does not run until the service's config has it, and is applied", kind, name)
        if not offered or (kind == "checks" and self._running.count(key) >= CHECKS_AT_ONCE):
            return
        try:
            job = await _WINNERS[kind](self._host, name, table)
        except CannotStart as error:
            if self._is_news(key, str(error)):
                self._host.publish(WorkerUnfit(worker=name, error=str(error)))
            return
        if job:
            self._reported.pop(key, None)
            self._running.append(key)
            self._jobs.create_task(self._run(key, job))
            self._changed.set()

    async def _run(self, key: tuple[str, str], job: Job) -> None:
        try:
            await job
        except Exception:  # One job's fault must not cancel the others.
            _log.exception("[%s.%s] failed", *key)
        self._running.remove(key)
        self._changed.set()

    def _is_news(self, key: tuple[str, str], problem: str) -> bool:
        is_news, self._reported[key] = self._reported.get(key) != problem, problem
        return is_news
