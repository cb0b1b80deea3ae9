"""The rows in memory: all that are resident, and a cache of the others in front of the record."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, TypeVar

from ops_console.kernel.deadlines import Deadlines
from ops_console.kernel.row import Key, Queues, Row

R = TypeVar("R", bound=Row)
Change = tuple[Row | None, Row | None]  # Before and after.
Queue = list[tuple[tuple[Any, ...], str]]  # Sort keys and ids, in order.

CACHED_ROWS = 20_000


class ArchiveError(Exception):
    """The record cannot be read. Unlike an error in a rule, this stops the fold."""


class Archive(Protocol):
    """The stored rows, as the fold reads them. The record is one."""

    def get(self, kind: type[R], row_id: str, /) -> R | None: ...

    def resident(self) -> Iterable[Row]: ...

    def dated_since(self, moment: float, /) -> Iterable[Key]: ...


class Table:
    """The rows of one kind."""

    def __init__(self, kind: type[Row]) -> None:
        self.kind = kind
        self.rows: dict[str, Any] = {}  # None for one that is known not to exist.
        self.resident: set[str] = set()
        self.queues: dict[str, Queue] = {}
        self.stored: dict[str, Row | None] = {}  # What the record holds of each row changed since.
        self.has_queues = kind.queues is not Row.queues

    def requeue(self, row_id: str, old: Queues, new: Queues) -> None:
        for each in old:
            if each not in new:
                queue = self.queues[each[0]]
                del queue[bisect_left(queue, (each[1], row_id))]
                if not queue:
                    del self.queues[each[0]]
        for each in new:
            if each not in old:
                insort(self.queues.setdefault(each[0], []), (each[1], row_id))


class Memory:
    """The rows in memory, with their queues and deadlines and what has changed since the last commit."""

    def __init__(self, kinds: Iterable[type[Row]], archive: Archive) -> None:
        self._archive = archive
        self.tables = {kind: Table(kind) for kind in kinds}
        self.watch_deadlines = Deadlines()
        self.calendar_deadlines = Deadlines()
        self.journal: list[Change] = []  # What the current step has changed,
        self.moves: list[tuple[Row | None, Row]] = []  # and of that, the new rows and new states.
        for row in archive.resident():
            self._load(self.tables[type(row)], row)
        for table in self.tables.values():
            for queue in table.queues.values():
                queue.sort()

    def _load(self, table: Table, row: Row) -> None:
        """Half the work of `change`, since a start waits for every resident row."""
        table.rows[row.id] = row
        self._schedule(table, row)
        for name, key in row.queues if row.is_open else ():
            table.queues.setdefault(name, []).append((key, row.id))

    def get(self, kind: type[R], row_id: str) -> R | None:
        rows: dict[str, R | None] = self.tables[kind].rows
        if row_id not in rows:
            rows[row_id] = self._archive.get(kind, row_id)
        return rows[row_id]

    def dated_since(self, moment: float) -> list[Row]:
        held = (
            (kind, each) for kind, table in self.tables.items() for each in (*table.resident, *table.stored)
        )
        keys = {*held, *self._archive.dated_since(moment)}
        rows = (self.get(*key) for key in sorted(keys, key=lambda key: (key[0].table, key[1])))
        return [row for row in rows if row and (row.is_resident or row.at >= moment)]

    def change(self, table: Table, before: Row | None, after: Row) -> None:
        """The fold's innermost step: it looks after an index only if the change can have touched it."""
        self.journal.append((before, after))
        table.rows[after.id] = after
        table.stored.setdefault(after.id, before)
        if before is None or before.state != after.state:
            self.moves.append((before, after))
            self._schedule(table, after)
            if table.has_queues:
                old = before.queues if before is not None and before.is_open else ()
                table.requeue(after.id, old, after.queues if after.is_open else ())
            return
        if before.due != after.due or before.due_at != after.due_at:
            self._schedule(table, after)
        if table.has_queues and not after.stays_in_place(before) and after.is_open:
            table.requeue(after.id, before.queues, after.queues)

    def remove(self, table: Table, row: Row) -> None:
        self.journal.append((row, None))
        table.rows[row.id] = None
        table.stored.setdefault(row.id, row)
        table.resident.discard(row.id)
        if table.has_queues and row.is_open:
            table.requeue(row.id, row.queues, ())

    def set_quietly(self, before: Row | None, after: Row | None) -> None:
        """Past the journal, so that no rule reacts to it and no refusal undoes it."""
        moves = len(self.moves)
        if after is not None:
            self.change(self.tables[type(after)], before, after)
        elif before is not None:
            self.remove(self.tables[type(before)], before)
        del self.journal[-1], self.moves[moves:]

    def changes(self) -> Iterator[Change]:
        """What the record lacks."""
        for table in self.tables.values():
            for row_id, before in table.stored.items():
                if (after := table.rows[row_id]) is not before:
                    yield before, after

    def committed(self) -> None:
        tables = self.tables.values()
        is_full = sum(len(table.rows) - len(table.resident) for table in tables) > CACHED_ROWS
        for table in tables:
            table.stored.clear()
            if is_full and len(table.rows) > len(table.resident):
                table.rows = {row_id: table.rows[row_id] for row_id in table.resident}

    def _schedule(self, table: Table, row: Row) -> None:
        if row.is_resident:
            table.resident.add(row.id)
            if row.due is not None:
                self.watch_deadlines.arm((table.kind, row.id), row.due)
            if row.due_at is not None:
                self.calendar_deadlines.arm((table.kind, row.id), row.due_at)
        else:
            table.resident.discard(row.id)
