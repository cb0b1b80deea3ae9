"""Reads the record off the UI's thread, and knows when to read it again."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from ops_bus.config.file import BadConfig
from ops_bus.home import Home
from ops_bus.subjects import APPLIED
from ops_console.config import load_config
from ops_console.kernel.memory import ArchiveError
from ops_console.queries.news import Bookmark, bookmark, has_news
from ops_console.store.errors import BadRecord
from ops_console.store.record import Record
from ops_console.tui.reading.cache import PageCache
from ops_console.tui.reading.context import PageContext

if TYPE_CHECKING:
    from ops_bus.client.link import Link

T = TypeVar("T")

UNREADABLE = (BadRecord, ArchiveError, sqlite3.Error, OSError)
POLL = 1.0  # Ages go on growing, and the bus may be down.
_RELINK_AFTER = 1.0
_LEAST_REST = 0.17
_MOST_REST = 10.0
_BETWEEN_CHECKS = 0.12
_CHECKS_PER_COMMIT = 8
_REST_PER_WORK = 12


class PageReader:
    """Reads pages on a thread of its own, and paces the readings by their cost and by the bus's commits."""

    def __init__(self, home: Home, clock: Callable[[], float]) -> None:
        self._home = home
        self._clock = clock
        self._woken = asyncio.Event()
        self.cache = PageCache()
        self._cost = 0.0
        self._read_to = Bookmark()
        self._thread = ThreadPoolExecutor(1, "reading")

    async def read(self, look: Callable[[PageContext], T], size: tuple[int, int]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._read, look, size)

    def _read(self, look: Callable[[PageContext], T], size: tuple[int, int]) -> T:
        began, self.cache.is_behind = time.thread_time(), False
        # Opened each time, since the record may be created, or replaced by a restore, at any moment.
        with Record.at(self._home.database) as record, record.snapshot():
            self._read_to = bookmark(record)
            seen = look(PageContext(self._home, record, self._clock(), size, self.cache))
        self._cost = time.thread_time() - began
        return seen

    def expire_cache(self) -> None:
        self._thread.submit(self.cache.expire)

    async def until_due(self, runs_in_view: Callable[[], Collection[str]]) -> None:
        """Waits until the page should be read again. However busy the bus, a costly page rests longer."""
        rested = 0.0
        while (left := min(max(_LEAST_REST, self._cost * _REST_PER_WORK), _MOST_REST) - rested) > 0.001:
            # In steps, since a move to a cheaper page ends the rest.
            await asyncio.sleep(step := min(left, _LEAST_REST))
            rested += step
        if not self.cache.is_behind:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL - rested):
                    await self._until_news(runs_in_view)

    async def _until_news(self, runs_in_view: Callable[[], Collection[str]]) -> None:
        while await self._woken.wait():
            self._woken.clear()
            if await asyncio.get_running_loop().run_in_executor(self._thread, self._has_news, runs_in_view()):
                return

    def _has_news(self, runs_in_view: Collection[str]) -> bool:
        with suppress(*UNREADABLE), Record.at(self._home.database) as record:
            return has_news(record, self._read_to, runs_in_view)
        return True  # The reading will say what is wrong.

    async def listen(self) -> None:
        """Wakes `until_due` after each commit, whenever there is a bus."""
        await asyncio.to_thread(import_module, "ops_console.publishing")  # Slow: it brings in nats.
        from ops_bus.client.link import LINK_ERRORS, BusDown, close_link, open_link
        from ops_console.publishing import operator

        while True:
            with suppress(BusDown, BadConfig, *LINK_ERRORS):
                link = await open_link(
                    self._home, load_config(self._home.config), operator(), reconnect=False
                )
                try:
                    while not link.is_closed:
                        await self._wake_after_commit(link)
                finally:
                    await close_link(link)
            await asyncio.sleep(_RELINK_AFTER)

    async def _wake_after_commit(self, link: "Link") -> None:
        """Waking by the clock for a while is cheaper than hearing of a busy service's every commit."""
        heard = asyncio.Event()

        async def hear(message: object) -> None:
            heard.set()

        commits = await link.subscribe(APPLIED, cb=hear)
        await link.flush()
        self._woken.set()  # For what was committed while nobody listened.
        while not (heard.is_set() or link.is_closed):
            with suppress(TimeoutError):
                await asyncio.wait_for(heard.wait(), _RELINK_AFTER)
        await commits.unsubscribe()
        for _ in range(_CHECKS_PER_COMMIT):
            self._woken.set()
            await asyncio.sleep(_BETWEEN_CHECKS)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self.cache.close()
