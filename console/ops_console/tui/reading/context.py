"""What a page is drawn from."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import cached_property
from typing import TypeVar

from ops_bus.config.file import config_or_defaults
from ops_bus.config.schema import Config
from ops_bus.formatting import LOCAL, Zone, format_age, format_full_time, format_short_time
from ops_bus.home import Home
from ops_console.queries.nights import open_night
from ops_console.queries.watch import config_trouble, watch_state, why_unknown
from ops_console.rules.watch.nights import Night
from ops_console.store.record import Record
from ops_console.tui.reading.cache import PageCache

T = TypeVar("T")


class PageContext:
    """One snapshot of the record, with the time, the screen's size and the cache.

    `width` is that of the text in a panel as wide as the screen.
    """

    def __init__(
        self, home: Home, record: Record, now: float, size: tuple[int, int], cache: PageCache
    ) -> None:
        self.home = home
        self.record = record
        self.now = now
        self.width, self.height = size
        self._cache = cache
        self.cached, self.following = cache.cached, cache.following
        # Read here, since cells are drawn later and on another thread, and must not touch the record.
        self.policy: Config = self.cached("policy", record.policy)
        self.watch = watch_state(record)

    def in_background(
        self, name: Hashable, work: Callable[["PageContext"], T], *, urgent: bool = False
    ) -> T | None:
        """See `PageCache.in_background`. `work` gets a context of its own, since it may outlast this one."""

        def on_its_own() -> T:
            twin = copy(self)
            with Record.at(self.home.database) as twin.record, twin.record.snapshot():
                return work(twin)

        return self._cache.in_background(name, on_its_own, urgent=urgent)

    @property
    def config(self) -> Config:
        """This host's file, which may declare agents that the policy does not know."""
        return self.cached("config", lambda: config_or_defaults(self.home.config))

    @property
    def config_trouble(self) -> str:
        return self.cached("config trouble", lambda: config_trouble(self.home, self.record))

    @cached_property
    def tonight(self) -> Night | None:
        return open_night(self.record)

    @cached_property
    def why_unknown(self) -> str:
        return why_unknown(self.home, self.record)

    @property
    def known_until(self) -> float:
        """Now, or the moment when the watch stopped. Bars do not grow past it."""
        return min(self.now, self.watch.tick_expected_by) if self.watch else self.now

    @property
    def zone(self) -> Zone:
        return self.policy.night.zone if self.policy.night.timezone else LOCAL

    def when(self, moment: float) -> str:
        return format_short_time(moment, self.now, self.zone)

    def full_time(self, moment: float) -> str:
        return format_full_time(moment, self.zone)

    def age(self, moment: float) -> str:
        return format_age(moment, self.now)
