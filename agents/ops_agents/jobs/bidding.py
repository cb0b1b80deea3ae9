"""Bids for the work on offer that this host can do, and does what it wins.

Jobs, sensors, workers, checks and the reviewer all go this way. A bid is an event, and the first in the log
wins, so there is one winner however many sidecars there are.
"""

import asyncio
import contextlib
import logging
import math
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from ops_agents.jobs.commands import CannotStart
from ops_agents.jobs.host import Host, Job
from ops_agents.jobs.reviews import win_review
from ops_agents.jobs.sensors import win_sensor
from ops_agents.jobs.starts import win_start
from ops_agents.jobs.tasks import keep_tidy, win_check, win_lease
from ops_bus.config.schema import Config
from ops_bus.events.tasks import WorkerUnfit

ASK_EVERY = 0.5

Key = tuple[str, str]  # A table of the config, and a name in it.


class _Kind(NamedTuple):
    win: Callable[[Host, str, Any], Awaitable[Job | None]]
    at_once: float = math.inf  # Of one name, where the rules set no limit.


_KINDS = {
    "agents": _Kind(win_start),
    "sensors": _Kind(win_sensor),
    "checks": _Kind(win_check, at_once=4),
    "workers": _Kind(win_lease),
    "review": _Kind(win_review, at_once=1),
}

_log = logging.getLogger(__name__)


async def bid_for_work(host: Host) -> None:
    async with asyncio.TaskGroup() as jobs:
        jobs.create_task(keep_tidy(host))
        await _Bidder(host, jobs).keep_bidding()


def _with_commands(config: Config) -> set[Key]:
    """The other tables are other hosts'."""
    named = (kind for kind in _KINDS if kind != "review")
    found = {(kind, name) for kind in named for name, table in getattr(config, kind).items() if table.command}
    return found | ({("review", "")} if config.review.cli or config.review.command else set())


class _Bidder:
    def __init__(self, host: Host, jobs: asyncio.TaskGroup) -> None:
        self._host, self._jobs = host, jobs
        self._changed = asyncio.Event()
        self._running: list[Key] = []
        self._reported: dict[Key, str] = {}

    async def keep_bidding(self) -> None:
        mine = _with_commands(self._host.config)
        while True:
            next_at = asyncio.get_running_loop().time() + min(ASK_EVERY, self._host.config.legs.tick)
            self._changed.clear()
            if offers := await self._host.ask("work"):
                # A run that is wanted again needs no table.
                keys = sorted(mine | {("agents", name) for name in offers["agents"]})
                on_offer = [key for key in keys if self._is_on_offer(key, offers[key[0]])]
                await asyncio.gather(*(self._consider(key, offers[key[0]][key[1]]) for key in on_offer))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(next_at):
                    await self._changed.wait()

    def _is_on_offer(self, key: Key, offers: dict[str, Any]) -> bool:
        kind, name = _KINDS[key[0]], key[1]
        if name not in offers and self._is_news(key, "not in force"):
            _log.warning("[%s.%s] does not run until the service's config has it, and is applied", *key)
        return bool(offers.get(name)) and self._running.count(key) < kind.at_once

    async def _consider(self, key: Key, offer: object) -> None:
        kind, name = _KINDS[key[0]], key[1]
        try:
            job = await kind.win(self._host, name, offer)
        except CannotStart as error:
            if self._is_news(key, str(error)):
                self._host.publish(WorkerUnfit(worker=name, error=str(error)))
            return
        if job:
            self._reported.pop(key, None)
            self._running.append(key)
            self._jobs.create_task(self._run(key, job))
            self._changed.set()

    async def _run(self, key: Key, job: Job) -> None:
        try:
            await job
        except Exception:  # One job's fault must not cancel the others.
            _log.exception("[%s.%s] failed", *key)
        self._running.remove(key)
        self._changed.set()

    def _is_news(self, key: Key, problem: str) -> bool:
        is_news, self._reported[key] = self._reported.get(key) != problem, problem
        return is_news
