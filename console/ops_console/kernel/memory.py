"""The rows in memory: all that are resident, and a cache of the others in front of the record."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from math import inf
from typing import Any, Protocol, TypeVar

from ops_console.kernel.row import Key, Queues, Row

R = TypeVar("R", bound=Row)
Change = tuple[Row | None, Row | None]  # Before and after.

CACHED_ROWS = 20_000


class ArchiveError(Exception):
    """The record cannot be read. Unlike an error in a rule, this stops the fold."""


class Archive(Protocol):
    """The stored rows, as the fold reads them. The record is one."""

    def get(self, kind: type[R], row_id: str, /) -> R | None: ...

    def resident(self) -> Iterable[Row]: ...

    def dated_since(self, moment: float, /) -> Iterable[Key]: ...


class Memory:
    """The rows in memory, with their queues and deadlines and what has changed since the last commit."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._cache: dict[Key, Any] = {}
        self._stored: dict[Key, Row | None] = {}  # What the record holds of each row changed since.
        self.resident: defaultdict[type[Row], dict[str, Any]] = defaultdict(dict)
        self.queues: dict[tuple[type[Row], str], list[tuple[tuple[Any, ...], str]]] = {}
        self.watch_deadlines = Deadlines()
        self.calendar_deadlines = Deadlines()
        self.journal: list[Change] = []  # What the current step has changed.
        for row in archive.resident():
            self._load(row)
        for queue in self.queues.values():
            queue.sort()

    def _load(self, row: Row) -> None:
        """Half the work of `change`, since a start waits for every resident row."""
        if row.is_resident:
            self._keep(type(row), row)
        for name, key in row.queues if row.is_open else ():
            self.queues.setdefault((type(row), name), []).append((key, row.id))

    def _keep(self, kind: type[Row], row: Row) -> None:
        self.resident[kind][row.id] = row
        if row.due is not None:
            self.watch_deadlines.arm((kind, row.id), row.due)
        if row.due_at is not None:
            self.calendar_deadlines.arm((kind, row.id), row.due_at)

    def get(self, kind: type[R], row_id: str) -> R | None:
        row: R | None = self.resident[kind].get(row_id)
        if row is not None:
            return row
        try:
            row = self._cache[kind, row_id]
        except KeyError:
            row = self._cache[kind, row_id] = self._archive.get(kind, row_id)
        return row

    def dated_since(self, moment: float) -> list[Row]:
        resident = ((kind, row_id) for kind, rows in self.resident.items() for row_id in rows)
        keys = {*resident, *self._stored, *self._archive.dated_since(moment)}
        rows = (self.get(*key) for key in sorted(keys, key=lambda key: (key[0].table, key[1])))
        return [row for row in rows if row and (row.is_resident or row.at >= moment)]

    def change(self, kind: type[Row], row_id: str, before: Row | None, after: Row | None) -> None:
        self.journal.append((before, after))
        key = (kind, row_id)
        self._stored.setdefault(key, before)
        if after is not None and after.is_resident:
            self._keep(kind, after)
        else:
            self.resident[kind].pop(row_id, None)
            self._cache[key] = after
        if kind.queues is not Row.queues:
            old = before.queues if before is not None and before.is_open else ()
            new = after.queues if after is not None and after.is_open else ()
            if old != new:
                self._requeue(kind, row_id, old, new)

    def set_quietly(self, kind: type[Row], row_id: str, before: Row | None, after: Row | None) -> None:
        """Past the journal, so that no rule reacts to it and no refusal undoes it."""
        self.change(kind, row_id, before, after)
        self.journal.pop()

    def changes(self) -> list[Change]:
        """What the record lacks."""
        changes = ((before, self.get(*key)) for key, before in self._stored.items())
        return [(before, after) for before, after in changes if before is not after]

    def committed(self) -> None:
        self._stored.clear()
        if len(self._cache) > CACHED_ROWS:
            self._cache.clear()

    def _requeue(self, kind: type[Row], row_id: str, old: Queues, new: Queues) -> None:
        for name, key in (each for each in old if each not in new):
            queue = self.queues[kind, name]
            del queue[bisect_left(queue, (key, row_id))]
            if not queue:
                del self.queues[kind, name]
        for name, key in (each for each in new if each not in old):
            insort(self.queues.setdefault((kind, name), []), (key, row_id))


class Deadlines:
    """The deadlines on one clock. Putting one off, as each heartbeat does, costs no heap operation."""

    def __init__(self) -> None:
        self.first = inf  # Nothing is due before this.
        self._heap: list[tuple[float, str, Key]] = []
        self._earliest: dict[Key, float] = {}

    def arm(self, key: Key, due: float) -> None:
        if due < self._earliest.get(key, inf):
            self._earliest[key] = due
            self.first = min(self.first, due)
            heappush(self._heap, (due, key[0].table, key))  # Classes cannot be ordered, but tables can.

    def take(self, now: float) -> list[Key]:
        """Rows that were once due by `now`. Their deadline may have moved since."""
        taken = []
        while self.first <= now:
            due, _, key = heappop(self._heap)
            self.first = self._heap[0][0] if self._heap else inf
            if self._earliest.get(key) == due:
                del self._earliest[key]
                taken.append(key)
        return taken
