"""The rows that the kernel itself keeps."""

from bisect import bisect_right
from math import inf
from typing import Any

from ops_console.kernel.row import Row, Transitions


class Note(Row):
    """A line of history about another row. `state` is that row's table, and `reason` its text."""

    table = "note"
    parent_field = "about"

    about: str
    became: str = ""  # The state that the row reached, if it moved.


class Tally(Row):
    """A counter that survives restarts."""

    table = "tally"

    name: str
    labels: dict[str, str] = {}
    value: float = 0.0


class Policy(Row):
    """The thresholds in force. Its state is `missed` while some service may not have seen them."""

    table = "policy"
    transitions = Transitions(miss=(("", "missed"), "missed"))

    id: str = "policy"
    settings: dict[str, Any]


class Rejection(Row):
    """An event that changed nothing: `refused` by a rule, `invalid`, or the cause of an `error` in a rule."""

    table = "rejection"

    subject: str
    type: str = ""


class OutboxProgress(Row):
    """The places of one outbox file that have been folded, as half-open ranges in order."""

    table = "source"

    ranges: tuple[tuple[int, int], ...] = ()

    @staticmethod
    def id_of(subject: str, source: str) -> str:
        # With the subject in it, no sender can use up the ids of another.
        return f"{subject.removeprefix('ops.log.')}/{source}"

    @property
    def end(self) -> int:
        return self.ranges[-1][1] if self.ranges else 0

    def has(self, place: int) -> bool:
        index = bisect_right(self.ranges, (place, inf))
        return index > 0 and place < self.ranges[index - 1][1]

    def ranges_with(self, first: int, stop: int) -> tuple[tuple[int, int], ...]:
        if len(self.ranges) == 1 and first == self.ranges[0][1]:  # As nearly always.
            return ((self.ranges[0][0], stop),)
        joined: list[tuple[int, int]] = []
        for start, end in sorted([*self.ranges, (first, stop)]):
            if joined and joined[-1][1] >= start:
                start, end = joined[-1][0], max(end, joined.pop()[1])
            joined.append((start, end))
        return tuple(joined)
