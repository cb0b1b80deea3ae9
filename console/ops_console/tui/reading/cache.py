"""What takes many rows to work out is kept: briefly while it is cheap, and longer as the record grows."""

import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple, TypeVar, cast

T = TypeVar("T")

_KEPT_FOR = 25  # Times as long as it took to work out,
_KEPT_ASIDE_FOR = 300  # and for what can afford to be older.
_PATIENCE = 0.04
_MOST_KEPT = 64


class _Entry(NamedTuple):
    value: Any
    good_until: float


def _work_out(work: Callable[[], Any], kept_for: float) -> _Entry:
    began = time.thread_time()
    return _Entry(work(), time.monotonic() + (time.thread_time() - began) * kept_for)


class PageCache:
    """Used from one thread only, the one that reads pages."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, _Entry] = {}
        self._pending: dict[Hashable, Future[_Entry]] = {}
        self._thread = ThreadPoolExecutor(1, "summaries")
        self.is_behind = False  # Something was asked for that is still being worked out.

    def cached(self, name: Hashable, work: Callable[[], T]) -> T:
        if self._is_due(name):
            self._keep(name, _work_out(work, _KEPT_FOR))
        return cast(T, self._kept[name].value)

    def in_background(self, name: Hashable, work: Callable[[], T]) -> T | None:
        """If it takes long, the page goes on without it: with the last value, or at first with None."""
        if name not in self._pending and self._is_due(name):
            self._pending[name] = self._thread.submit(_work_out, work, _KEPT_ASIDE_FOR)
            wait([self._pending[name]], _PATIENCE)
        if name in self._pending and self._pending[name].done():
            self._keep(name, self._pending.pop(name).result())
        self.is_behind |= name in self._pending
        return cast(T, self._kept[name].value) if name in self._kept else None

    def expire(self) -> None:
        self._kept = {name: _Entry(kept.value, 0) for name, kept in self._kept.items()}
        for pending in self._pending.values():
            pending.cancel()
        self._pending = {}

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    def _is_due(self, name: Hashable) -> bool:
        return name not in self._kept or self._kept[name].good_until < time.monotonic()

    def _keep(self, name: Hashable, summary: _Entry) -> None:
        self._kept.pop(name, None)
        self._kept[name] = summary
        if len(self._kept) > _MOST_KEPT:
            del self._kept[next(iter(self._kept))]
