"""Caches the parts of a page that take many rows to work out."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar, cast

T = TypeVar("T")

# A value stays fresh for this many times as long as it took to work out.
_LIFETIME = 25
_BACKGROUND_LIFETIME = 300
_BACKGROUND_WAIT = 0.04
_MAX_ENTRIES = 64


class _Entry(NamedTuple):
    value: Any
    fresh_until: float


def _compute(work: Callable[[], Any], lifetime: float) -> _Entry:
    began = time.thread_time()
    return _Entry(work(), time.monotonic() + (time.thread_time() - began) * lifetime)


class PageCache:
    """Keeps a cheap value briefly and a costly one longer. Only the thread that reads pages may use it."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._pending: dict[Hashable, Future[_Entry]] = {}
        self._thread = ThreadPoolExecutor(1, "background")
        self.is_behind = False  # Something was asked for that is still being worked out.

    def cached(self, name: Hashable, work: Callable[[], T]) -> T:
        """The result of `work`, which is called again only once the last result is stale."""
        if self._is_stale(name):
            self._keep(name, _compute(work, _LIFETIME))
        return cast(T, self._entries[name].value)

    def following(self, name: Hashable, work: Callable[[T | None], T]) -> T:
        """For a value that is cheaper to bring up to date than to make. `work` gets the last, if any."""
        known = self._entries.get(name)
        self._keep(name, _Entry(work(known.value if known else None), 0))
        return cast(T, self._entries[name].value)

    def in_background(self, name: Hashable, work: Callable[[], T], *, urgent: bool = False) -> T | None:
        """Like `cached`, but on another thread. While that is slow, it returns the last result, or None.

        Unless it is `urgent`, the result is also kept for longer.
        """
        if name not in self._pending and self._is_stale(name):
            lifetime = _LIFETIME if urgent else _BACKGROUND_LIFETIME
            self._pending[name] = self._thread.submit(_compute, work, lifetime)
            wait([self._pending[name]], _BACKGROUND_WAIT)
        if name in self._pending and self._pending[name].done():
            self._keep(name, self._pending.pop(name).result())
        self.is_behind |= name in self._pending
        return cast(T, self._entries[name].value) if name in self._entries else None

    def expire(self) -> None:
        self._entries = {name: _Entry(entry.value, 0) for name, entry in self._entries.items()}
        for pending in self._pending.values():
            pending.cancel()
        self._pending = {}

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _is_stale(self, name: Hashable) -> bool:
        return name not in self._entries or self._entries[name].fresh_until < time.monotonic()

    def _keep(self, name: Hashable, entry: _Entry) -> None:
        self._entries.pop(name, None)
        self._entries[name] = entry
        if len(self._entries) > _MAX_ENTRIES:
            del self._entries[next(iter(self._entries))]
