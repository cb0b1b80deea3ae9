"""The world: the rows, the clocks and the policy, as a rule sees and changes them."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, ParamSpec

from msgspec.structs import replace

from ops_bus.config.schema import Config, config_from
from ops_bus.formatting import DAY
from ops_console.kernel.book import Book
from ops_console.kernel.bookkeeping import Note, Policy, Tally
from ops_console.kernel.memory import Archive, Memory, R, Table
from ops_console.kernel.row import Refused, Row

P = ParamSpec("P")

CLOCK_TOLERANCE = 30.0  # Seconds. The calendar simply waits for a clock that is set back by less.
_NO_ROWS: Iterator[Any] = iter(())


class Clock(NamedTuple):
    """How far the fold has come."""

    position: int = 0  # How many events have been folded.
    now: float = 0.0  # Calendar time: the server's timestamp. Only a rule sets it back.
    watch: float = 0.0  # Watch time: stands nearly still while the stream is silent.
    heard: float = 0.0  # The latest message's own timestamp: behind `now` if the server's clock was set back.

    @property
    def is_behind(self) -> bool:
        """Whether the server's clock is behind the calendar."""
        return self.now - self.heard > CLOCK_TOLERANCE


class World:
    """All that a rule may read and change. `overriding` replaces every policy in the log, for a replay."""

    is_shown = True  # People see its rows. Otherwise, what no rule reads may be left out.

    def __init__(self, book: Book, archive: Archive, clock: Clock, overriding: Config | None = None) -> None:
        self.book = book
        self.position, self.now, self.watch, self.heard = clock
        self.memory = Memory(book.rows.values(), archive)
        self.get = self.memory.get  # Any row, open or closed. The commonest call, so it gets no wrapper.
        self.journal = self.memory.journal
        self._tables, self._change = self.memory.tables, self.memory.change
        self._overriding = overriding
        self.load_policy()

    @property
    def clock(self) -> Clock:
        return Clock(self.position, self.now, self.watch, self.heard)

    def load_policy(self) -> None:
        applied = self.get(Policy, "policy")
        self.policy: Config = self._overriding or config_from(applied.settings if applied else {})
        # A silent stream is no evidence against anyone, so it counts for two ticks at most.
        self._longest_step = 2 * self.policy.fastest_legs.tick

    def times_at(self, timestamp: float) -> tuple[float, float]:
        """The calendar time and the watch time of the next message, which has this timestamp."""
        elapsed = timestamp - self.heard if timestamp > self.heard else 0
        watched = elapsed if elapsed < self._longest_step else self._longest_step
        if (behind := self.now - timestamp) <= CLOCK_TOLERANCE:
            return self.now if behind > 0 else timestamp, self.watch + watched
        # The clock may be the one that is wrong, so the calendar runs on. A long stride is a correction.
        return self.now + (elapsed if elapsed < min(behind, DAY) else watched), self.watch + watched

    def calendar_time(self, watch: float) -> float:
        """Dates a recent watch time, so that a failure is dated at its deadline."""
        return self.now - (self.watch - watch)

    def dated_since(self, moment: float) -> list[Row]:
        """Every resident row, and every other whose `at` is this late. Too slow for each event."""
        return self.memory.dated_since(moment)

    def require(self, kind: type[R], row_id: str) -> R:
        """`get`, but it refuses the event if there is no such row."""
        row: R | None = self._tables[kind].rows.get(row_id) or self.get(kind, row_id)
        if row is None:
            raise Refused(f"there is no {kind.table} {row_id}")
        return row

    def open(self, kind: type[R]) -> list[R]:
        """Every open row of a kind, by id. Too slow for each event: use `queue` there."""
        table = self._tables[kind]
        return [row for row_id in sorted(table.resident) if (row := table.rows[row_id]).is_open]

    def queue(self, kind: type[R], name: str, *, backwards: bool = False) -> Iterator[R]:
        """The open rows in this queue, in order. Make a list of it before changing them."""
        table = self._tables[kind]
        if name not in table.queues:
            return _NO_ROWS
        return _rows_of(table, reversed(table.queues[name]) if backwards else table.queues[name])

    def first_in(self, kind: type[R], name: str) -> R | None:
        table = self._tables[kind]
        row: R | None = table.rows[table.queues[name][0][1]] if name in table.queues else None
        return row

    def queue_length(self, kind: type[Row], name: str) -> int:
        return len(self._tables[kind].queues.get(name, ()))

    def queue_place(self, kind: type[Row], name: str, key: tuple[Any, ...]) -> int:
        """How many rows of the queue come before this sort key, or before all keys that start so."""
        return bisect_left(self._tables[kind].queues.get(name, ()), (key,))

    def queue_at(self, kind: type[R], name: str, place: int) -> R | None:
        queue = self._tables[kind].queues.get(name, ())
        return self.get(kind, queue[place][1]) if 0 <= place < len(queue) else None

    def count_resident(self, kind: type[Row]) -> int:
        return len(self._tables[kind].resident)

    def create(self, kind: Callable[P, R], /, *args: P.args, **fields: P.kwargs) -> R:
        """Make and store a row, dated now unless `at` is among the fields. The usual way to begin one."""
        fields.setdefault("at", self.now)
        return self.put(kind(*args, **fields))

    def put(self, row: R) -> R:
        """Store a row as it is. For one that has no date, or that a pure function has built or changed.

        Like `create`, it replaces any row with that id, but cannot change the state of an open one.
        """
        before = self.get(type(row), row.id)
        if before is not None and before.state != row.state and before.is_open:
            raise TypeError(f"use `move` to change the state of a {row.table}")
        self._change(self._tables[type(row)], before, row)
        return row

    def add(self, row: R) -> R:
        """`put`, for a row that is certain to be new. It saves looking for an earlier version."""
        self._change(self._tables[type(row)], None, row)
        return row

    def update(self, row: R, **changes: Any) -> R:
        """Change fields of the row's latest version, which may be newer than the one given."""
        if "state" in changes:
            raise TypeError(f"use `move` to change the state of a {row.table}")
        table = self._tables[type(row)]
        before: R = table.rows.get(row.id) or self.require(type(row), row.id)
        after = replace(before, **changes)
        self._change(table, before, after)
        return after

    def remove(self, row: Row) -> None:
        self.memory.remove(self._tables[type(row)], self.require(type(row), row.id))

    def move(self, row: R, trigger: str, reason: str, **changes: Any) -> R:
        """Change the row's state by its table of transitions, and note the reason in its history."""
        changes["reason"] = reason
        moved = self._move(row, trigger, changes)
        if row.has_history:
            self.note(row, reason, became=moved.state)
        return moved

    def move_unnoted(self, row: R, trigger: str, **changes: Any) -> R:
        """`move`, for a change that is too frequent or too slight for a history."""
        return self._move(row, trigger, changes)

    def _move(self, row: R, trigger: str, changes: dict[str, Any]) -> R:
        before = self.require(type(row), row.id)
        changes["state"] = before.state_after(trigger)
        after = replace(before, **changes)
        self._change(self._tables[type(row)], before, after)
        return after

    def note(self, row: Row, text: str, *, became: str = "") -> None:
        """Add a line to the row's history."""
        self.add(
            Note(id=self.fresh_id(), at=self.now, about=row.id, state=row.table, reason=text, became=became)
        )

    def fresh_id(self) -> str:
        """Unique to the next row put, and in order of time. Not for rows that anyone may label.

        The time tells it from a row of another log, which a restore may bring in. It counts the step's
        changes so far, so a rule that makes one more or fewer gives it another value when a log is refolded.
        """
        return f"{self.position:012}.{len(self.journal):06}.{int(self.now * 1000):x}"

    def count(self, name: str, by: float = 1, /, **labels: str) -> None:
        """Add to the metric `ops_<name>_total`. Label values must come from a small, fixed set."""
        zero = _empty_tally(name, **labels)
        before = self.get(Tally, zero.id)
        tally = before or zero
        self._change(self._tables[Tally], before, replace(tally, value=tally.value + by))

    def undo(self, mark: int) -> None:
        """Take back every change since the journal was `mark` long."""
        self.memory.moves.clear()
        while len(self.journal) > mark:
            before, after = self.journal.pop()
            self.memory.set_quietly(after, before)
            if isinstance(before or after, Policy):
                self.load_policy()


def _rows_of(table: Table, queue: Iterable[tuple[object, str]]) -> Iterator[Any]:
    return (table.rows[row_id] for _, row_id in queue)


@lru_cache(maxsize=1024)
def _empty_tally(name: str, /, **labels: str) -> Tally:
    tally_id = ",".join([name, *(f"{label}={labels[label]}" for label in sorted(labels))])
    return Tally(id=tally_id, name=name, labels=labels)
