"""Keeps apart different recorded runs that bear one id.

Two lines are the same run if their turns agree as far as both go. If the first was still queued when the
second was read, the service refuses the second's differing turns, and importing it again adds them. Turns
that release 0.1.0 imported are compared only by their place.
"""

from collections.abc import Sequence
from itertools import zip_longest

import msgspec

from ops_bus.events.history import TurnMarks
from ops_bus.ids import content_id
from ops_console.rules.history import ImportedTurn
from ops_console.store.record import Record

_ID_KEPT = 189  # With the suffix, 200 characters.


def turn_id(run: str, number: int) -> str:
    return f"{content_id('r', run)}/{number}"


class Namesakes:
    """Knows the runs in the record, and those of this import, which the record may not have yet."""

    def __init__(self, record: Record | None = None) -> None:
        self._record = record
        self._read: dict[str, bytes] = {}  # Each run's marks, packed: an import may have millions of turns.

    def id_for(self, given: str, turns: Sequence[TurnMarks]) -> str:
        """The given id if these turns go with those that it has, or else one made from where they part."""
        run = given
        while difference := self._difference(run, turns):
            run = f"{given[:_ID_KEPT]}~{content_id('', run, difference)[1:]}"
        fullest = (max(filter(None, pair), key=_size) for pair in zip_longest(self._marks_read(run), turns))
        self._read[run] = msgspec.msgpack.encode(list(fullest))
        return run

    def _difference(self, run: str, turns: Sequence[TurnMarks]) -> str:
        read = self._marks_read(run)
        for number, marks in enumerate(turns, 1):
            stored = self._record.get(ImportedTurn, turn_id(run, number)) if self._record else None
            known = read[number - 1 : number] + ([stored.marks] if stored and stored.marks else [])
            if difference := next(filter(None, map(marks.difference_from, known)), ""):
                return difference
            if not (stored or known):
                break
        return ""

    def _marks_read(self, run: str) -> list[TurnMarks]:
        return msgspec.msgpack.decode(self._read[run], type=list[TurnMarks]) if run in self._read else []


def _size(marks: TurnMarks) -> tuple[int, int]:
    return len(marks.calls), sum(map(bool, marks.results))
