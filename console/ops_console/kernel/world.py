"""The world: the rows, the clocks and the policy, as a rule sees and changes them."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple, ParamSpec

from msgspec.structs import replace

from ops_bus.config.schema import Config, config_from
from ops_console.kernel.book import Book
from ops_console.kernel.bookkeeping import Note, Policy, Tally
from ops_console.kernel.memory import Archive, Memory, R
from ops_console.kernel.row import Refused, Row

P = ParamSpec("P")

CLOCK_TOLERANCE = 30.0  # Seconds. The calendar simply waits for a clock that is set back by less.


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
        self.memory = Memory(archive)
        self.get = self.memory.get  # Any row, open or closed. The commonest call, so it gets no wrapper.
        self.journal = self.memory.journal
        self._set = self.memory.change
        self._overriding = overriding
        self.load_policy()

    @property
    def clock(self) -> Clock:
        return Clock(self.position, self.now, self.watch, self.heard)

    def load_policy(self) -> None:
        applied = self.get(Policy, "policy")
        self.policy: Config = self._overriding or config_from(applied.settings if applied else {})

    def calendar_time(self, watch: float) -> float:
        """Dates a recent watch time, so that a failure is dated at its deadline."""
        return self.now - (self.watch - watch)

    def dated_since(self, moment: float) -> list[Row]:
        """Every resident row, and every other whose `at` is this late. Too slow for each event."""
        return self.memory.dated_since(moment)

    def require(self, kind: type[R], row_id: str) -> R:
        """`get`, but it refuses the event if there is no such row."""
        row = self.get(kind, row_id)
        if row is None:
            raise Refused(f"there is no {kind.table} {row_id}")
        return row

    def open(self, kind: type[R]) -> list[R]:
        """Every open row of a kind, by id. Too slow for each event: use `queue` there."""
        return [row for _, row in sorted(self.memory.resident[kind].items()) if row.is_open]

    def queue(self, kind: type[R], name: str, *, backwards: bool = False) -> Iterator[R]:
        """The open rows in this queue, in order. Make a list of it before changing them."""
        rows, queue = self.memory.resident[kind], self.memory.queues.get((kind, name), [])
        return (rows[row_id] for _, row_id in (reversed(queue) if backwards else queue))

    def queue_length(self, kind: type[Row], name: str) -> int:
        return len(self.memory.queues.get((kind, name), ()))

    def queue_place(self, kind: type[Row], name: str, key: tuple[Any, ...]) -> int:
        """How many rows of the queue come before this sort key, or before all keys that start so."""
        return bisect_left(self.memory.queues.get((kind, name), ()), (key,))

    def queue_at(self, kind: type[R], name: str, place: int) -> R | None:
        queue = self.memory.queues.get((kind, name), [])
        return self.get(kind, queue[place][1]) if 0 <= place < len(queue) else None

    def count_resident(self, kind: type[Row]) -> int:
        return len(self.memory.resident[kind])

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
        self._set(type(row), row.id, before, row)
        return row

    def update(self, row: R, **changes: Any) -> R:
        """Change fields of the row's latest version, which may be newer than the one given."""
        if "state" in changes:
            raise TypeError(f"use `move` to change the state of a {row.table}")
        kind = type(row)
        before = self.get(kind, row.id) or self.require(kind, row.id)  # The second only to refuse.
        after = replace(before, **changes)
        self._set(kind, row.id, before, after)
        return after

    def remove(self, row: Row) -> None:
        self._set(type(row), row.id, self.require(type(row), row.id), None)

    def move(self, row: R, trigger: str, reason: str, **changes: Any) -> R:
        """Change the row's state by its table of transitions, and note the reason in its history."""
        moved = self.move_unnoted(row, trigger, reason=reason, **changes)
        self.note(row, reason, became=moved.state)
        return moved

    def move_unnoted(self, row: R, trigger: str, **changes: Any) -> R:
        """`move`, for a change that is too frequent or too slight for a history."""
        before = self.require(type(row), row.id)
        after = replace(before, state=before.state_after(trigger), **changes)
        self._set(type(row), row.id, before, after)
        return after

    def note(self, row: Row, text: str, *, became: str = "") -> None:
        """Add a line to the row's history."""
        note_id = self.fresh_id()
        note = Note(id=note_id, at=self.now, about=row.id, state=row.table, reason=text, became=became)
        self._set(Note, note_id, None, note)  # The id is new, so this saves `put`'s look at the record.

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
        self._set(Tally, zero.id, before, replace(tally, value=tally.value + by))

    def undo(self, mark: int) -> None:
        """Take back every change since the journal was `mark` long."""
        while len(self.journal) > mark:
            before, after = self.journal.pop()
            row = before or after
            assert row is not None
            self.memory.set_quietly(type(row), row.id, after, before)
            if isinstance(row, Policy):
                self.load_policy()


@lru_cache(maxsize=1024)
def _empty_tally(name: str, /, **labels: str) -> Tally:
    tally_id = ",".join([name, *(f"{label}={labels[label]}" for label in sorted(labels))])
    return Tally(id=tally_id, name=name, labels=labels)
