"""Bids for the sensors, tasks and checks on offer that this host can run, and runs what it wins."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from ops_agents.jobs.commands import CannotStart
from ops_agents.jobs.host import Host, Job
from ops_agents.jobs.sensors import win_sensor
from ops_agents.jobs.tasks import keep_tidy, win_check, win_lease
from ops_bus.config.work import CommandTable
from ops_bus.events.tasks import WorkerUnfit

ASK_EVERY = 0.5
CHECKS_AT_ONCE = 4  # Of one name.

_BID_FOR: dict[str, Callable[[Host, str, Any], Awaitable[Job | None]]] = {
    "sensors": win_sensor,
    "checks": win_check,
    "workers": win_lease,
}

_log = logging.getLogger(__name__)


async def bid_for_work(host: Host) -> None:
    async with asyncio.TaskGroup() as jobs:
        jobs.create_task(keep_tidy(host))
        await _Bidder(host, jobs).keep_bidding()


class _Bidder:
    def __init__(self, host: Host, jobs: asyncio.TaskGroup) -> None:
        self._host, self._jobs = host, jobs
        self._changed = asyncio.Event()
        self._running: list[tuple[str, str]] = []
        self._reported: dict[tuple[str, str], str] = {}

    async def keep_bidding(self) -> None:
        config = self._host.config
        tables = [(kind, name, table) for kind in _BID_FOR for name, table in getattr(config, kind).items()]
        mine = [(kind, name, table) for kind, name, table in tables if table.command]  # Not other hosts'.
        while mine:
            next_at = asyncio.get_running_loop().time() + min(ASK_EVERY, config.legs.tick)
            self._changed.clear()
            if offers := await self._host.ask("work"):
                await asyncio.gather(*(self._consider(*job, offers[job[0]].get(job[1])) for job in mine))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(next_at):
                    await self._changed.wait()

    async def _consider(self, kind: str, name: str, table: CommandTable, offered: bool | None) -> None:
        key = (kind, name)
        if offered is None and self._is_news(key, "not in force"):
            _log.warning("[%s.%s] does not run until the service's config has it, and is applied", kind, name)
        if not offered or (kind == "checks" and self._running.count(key) >= CHECKS_AT_ONCE):
            return
        try:
            job = await _BID_FOR[kind](self._host, name, table)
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
