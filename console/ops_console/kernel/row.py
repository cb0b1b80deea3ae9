"""State is a set of immutable rows. A field added later needs a default, and then needs no migration."""

from collections.abc import Collection
from typing import Any, ClassVar

from ops_bus.value import Value

Place = tuple[str, tuple[Any, ...]]  # The name of a queue, and a sort key within it.
Key = tuple[type["Row"], str]  # A kind of row, and an id.


class Refused(Exception):
    """The event asks for what the rules do not allow. All that it changed is undone."""


class Transitions:
    """Every move of one kind of row: `trigger=(states it may leave, state it reaches)`."""

    def __init__(self, **moves: tuple[Collection[str], str]) -> None:
        self.moves = moves

    def allow(self, state: str, trigger: str) -> bool:
        return state in self.moves[trigger][0]

    def after(self, row: "Row", trigger: str) -> str:
        if not self.allow(row.state, trigger):
            raise Refused(f"{row.table} {row.id} is {row.state}: cannot {trigger.replace('_', ' ')}")
        return self.moves[trigger][1]


class Row(Value, gc=False):  # Rows form no cycles, and the collector need not walk them all.
    """The record indexes `state`, `at` and `parent`. Open rows, and rows with a deadline, stay in memory."""

    table: ClassVar[str]
    transitions: ClassVar[Transitions]

    id: str
    at: float = 0.0  # Calendar time, usually of its beginning.
    state: str = ""
    reason: str = ""
    due: float | None = None  # A deadline in watch time.
    due_at: float | None = None  # A deadline in calendar time.

    @property
    def is_open(self) -> bool:
        return False

    @property
    def parent(self) -> str:
        return ""

    @property
    def places(self) -> tuple[Place, ...]:
        """The queues in which the row stands while it is open: see `World.queue`."""
        return ()

    @property
    def is_resident(self) -> bool:
        return self.due is not None or self.due_at is not None or self.is_open

    def may(self, trigger: str) -> bool:
        return self.transitions.allow(self.state, trigger)
