"""The base of every row. State is a set of immutable rows, and a field added later needs a default."""

from collections.abc import Collection
from typing import Any, ClassVar, Self

from ops_bus.value import Value

Queues = tuple[tuple[str, tuple[Any, ...]], ...]  # For each queue, its name and the row's sort key in it.
Key = tuple[type["Row"], str]  # A kind of row, and an id.


class Refused(Exception):
    """The event asks for what the rules do not allow. All that it changed is undone."""


class Transitions(dict[str, tuple[Collection[str], str]]):
    """The life cycle of one kind of row: `trigger=(states it may leave, state it reaches)`."""


class Row(Value, gc=False):  # Rows form no cycles, and the collector need not walk them all.
    """One fact of the record, which indexes its `state`, `at` and `parent`."""

    table: ClassVar[str]  # The name under which it is stored. A released one never changes.
    transitions: ClassVar[Transitions]
    open_states: ClassVar[Collection[str]] = ()
    parent_field: ClassVar[str] = ""
    has_history: ClassVar[bool] = True  # Whether `World.move` leaves a note.

    id: str
    at: float = 0.0  # Calendar time, usually of its beginning.
    state: str = ""
    reason: str = ""
    due: float | None = None  # A deadline in watch time.
    due_at: float | None = None  # A deadline in calendar time.

    @property
    def is_open(self) -> bool:
        """Whether it is still in play."""
        return self.state in self.open_states

    @property
    def is_resident(self) -> bool:
        """Whether it stays in memory."""
        return self.due is not None or self.due_at is not None or self.is_open

    @property
    def parent(self) -> str:
        """The id or name by which the record can list it, such as a leg's run."""
        return getattr(self, self.parent_field) if self.parent_field else ""

    @property
    def queues(self) -> Queues:
        """The queues in which it stands while it is open: see `World.queue`."""
        return ()

    def stays_in_place(self, before: Self) -> bool:
        """Whether `queues` is as before. A row that changes at every turn can tell more cheaply."""
        return self.queues == before.queues

    def may(self, trigger: str) -> bool:
        return self.state in self.transitions[trigger][0]

    def state_after(self, trigger: str) -> str:
        """Raises Refused if the trigger does not apply in the row's state."""
        left, reached = self.transitions[trigger]
        if self.state not in left:
            raise Refused(f"{self.table} {self.id} is {self.state}: cannot {trigger.replace('_', ' ')}")
        return reached
