"""One look at the record: what a page is drawn from."""

from collections.abc import Callable, Hashable
from copy import copy
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from ops_bus.config.schema import Config
from ops_bus.config.watch import checked_zone
from ops_bus.durations import format_duration
from ops_bus.home import Home
from ops_console.rules.watch.nights import Night
from ops_console.rules.watch.ticks import WatchState
from ops_console.store.record import Record
from ops_console.tui.reading.cache import PageCache

T = TypeVar("T")

DAY = 86400


class PageContext:
    """`width` is that of the text in a panel as wide as the screen."""

    def __init__(
        self, home: Home, record: Record, now: float, size: tuple[int, int], cache: PageCache
    ) -> None:
        self.home = home
        self.record = record
        self.now = now
        self.width, self.height = size
        self._cache = cache
        self.cached = cache.cached
        # Read here, since cells are drawn later and on another thread, and must not touch the record.
        self.policy: Config = self.cached("policy", record.policy)
        self.watch = record.get(WatchState, "watch")

    def in_background(self, name: Hashable, work: Callable[["PageContext"], T]) -> T | None:
        """See `Summaries.aside`. `work` gets a reading of its own, since it may outlast this one."""

        def on_its_own() -> T:
            twin = copy(self)
            with Record.at(self.home.database) as twin.record, twin.record.snapshot():
                return work(twin)

        return self._cache.in_background(name, on_its_own)

    @cached_property
    def tonight(self) -> Night | None:
        return next(iter(self.record.open(Night)), None)

    @property
    def known_until(self) -> float:
        """Now, or the moment when the watch stopped. Bars do not grow past it."""
        return min(self.now, self.watch.tick_expected_by) if self.watch else self.now

    def local(self, moment: float) -> datetime:
        zone = self.policy.night.timezone
        return datetime.fromtimestamp(moment, checked_zone(zone) if zone else None)

    def when(self, moment: float) -> str:
        """The time of day if that is unambiguous, and otherwise the date."""
        local = self.local(moment)
        if abs(self.now - moment) < DAY * 0.9:
            return f"{local:%H:%M}"
        return f"{local.day} {local:%b}" if abs(self.now - moment) < 300 * DAY else f"{local:%Y-%m}"

    def exactly(self, moment: float) -> str:
        local = self.local(moment)
        return f"{local.day} {local:%b %Y %H:%M:%S}"

    def age(self, moment: float) -> str:
        """The largest unit only, so that a list is not always flickering."""
        seconds = max(int(self.now - moment), 0)
        return format_duration(
            next((seconds // unit * unit for unit in (DAY, 3600, 60) if seconds >= unit), seconds)
        )
