"""A long text as the rows of a panel. A row is made only when it is asked for, so megabytes stay quick."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from typing import NamedTuple, Self, overload

from rich.cells import chop_cells
from rich.text import Text

from ops_console.text import strip_controls
from ops_console.tui.drawing.lines import line_of


class DocumentRow(NamedTuple):
    """As much of one line as fits the screen. Its id is its place in the text."""

    id: str
    line: Text


class Document(Sequence[DocumentRow]):
    """A text folded to a width. It may be searched, and one of its lines may stand out."""

    def __init__(self, text: str, width: int) -> None:
        self.text = strip_controls(text).rstrip()
        self._starts = list(_row_starts(self.text, max(width, 2))) if self.text else []
        self._stressed = range(0)
        self._sought = ""
        self._matches: list[int] = []  # Places in the text.
        self._last_search: Self | None = None

    def stress_line_at(self, place: int) -> int:
        """Makes the line that holds this place stand out, and returns its first row."""
        start, end = self.text.rfind("\n", 0, place) + 1, self.text.find("\n", place)
        self._stressed = range(start, len(self.text) if end < 0 else end)
        return self.row_at(start)

    def searched_for(self, sought: str) -> Self:
        """The same text, with every occurrence marked, whatever its case."""
        if not sought:
            return self
        if self._last_search is None or self._last_search._sought != sought:
            found = self._last_search = copy(self)
            found._sought, found._last_search = sought, None
            found._matches = [each.start() for each in re.finditer(re.escape(sought), self.text, re.I)]
        return self._last_search

    @property
    def match_count(self) -> int:
        return len(self._matches)

    def matches_before(self, row: int) -> int:
        return bisect_left(self._matches, self._start_of(row))

    def next_match(self, row: int, direction: int) -> int | None:
        """The nearest other row with a match. Past either end of the text, it goes on from the other."""
        if not self._matches:
            return None
        number = self.matches_before(row + 1) if direction > 0 else self.matches_before(row) - 1
        return self.row_at(self._matches[number % len(self._matches)])

    def row_at(self, place: int) -> int:
        return max(bisect_right(self._starts, place) - 1, 0)

    def _start_of(self, row: int) -> int:
        return self._starts[row] if row < len(self._starts) else len(self.text) + 1

    def __len__(self) -> int:
        return len(self._starts)

    @overload
    def __getitem__(self, index: int) -> DocumentRow: ...

    @overload
    def __getitem__(self, index: slice) -> list[DocumentRow]: ...

    def __getitem__(self, index: int | slice) -> DocumentRow | list[DocumentRow]:
        rows = range(len(self))[index]
        return self._row(rows) if isinstance(rows, int) else [self._row(each) for each in rows]

    def _row(self, row: int) -> DocumentRow:
        start, end, length = self._starts[row], self._start_of(row + 1), len(self._sought)
        line = line_of(self.text[start:end].rstrip("\n"))
        if start in self._stressed:
            line.stylize("bad bold")
        for match in self._matches[
            bisect_right(self._matches, start - length) : self.matches_before(row + 1)
        ]:
            line.stylize("warn reverse", max(match - start, 0), match + length - start)
        return DocumentRow(str(start), line)


def _row_starts(text: str, width: int) -> Iterator[int]:
    place = 0
    for line in text.split("\n"):
        if line.isascii():
            yield from range(place, place + max(len(line), 1), width)
        else:
            start = place
            for part in chop_cells(line, width):
                yield start
                start += len(part)
        place += len(line) + 1
