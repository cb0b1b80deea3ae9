"""What every format of list has in common: rows of cells, limits, and changing text in place."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from ops_console.task_lists.columns import Columns, columns_of

Cells = dict[str, object]  # By the names that the file gives its columns.

MAX_BYTES = 64 * 1024 * 1024
MAX_ROWS = 250_000
MAX_COLUMNS = 10_000
MAX_VALUES = 5_000_000
MAX_LINES = 3_000_000


class BadList(ValueError):
    """A list cannot be read or written. The message names the place and the cause."""


class SheetRow(NamedTuple):
    """One task as the file has it. `cells` may leave out those that are empty."""

    place: str  # Such as "line 7".
    columns: Columns
    cells: Cells
    is_struck: bool = False  # Struck out, in Markdown.


class Sheet(Protocol):
    """The text of a list in one format. The constructor raises BadList."""

    rows: list[SheetRow]

    def with_cells(self, changes: dict[int, Cells]) -> str:
        """The text with these cells set, by index of row, and all else as it was written."""


class Edit(NamedTuple):
    """Text to put in place of a span, which may be empty."""

    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [text[done : edit.start], edit.text]
        done = edit.end
    return "".join(pieces) + text[done:]


def require_at_most(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise BadList(f"it has more than the limit of {limit:,} {what}")


class Header:
    """The first row of a table. A name that is repeated, as Jira's are, or missing gets its number."""

    def __init__(self, cells: list[str]) -> None:
        self.cells = cells
        self.places: dict[str, int] = {}
        for index, name in enumerate(cells):
            is_own = name.strip() and name not in self.places
            self.places[name if is_own else f"{name} (column {index + 1})".strip()] = index
        self._columns = columns_of(tuple(self.places))

    def is_task(self, cells: list[str]) -> bool:
        return cells != self.cells and any(map(str.isalnum, "".join(cells)))

    def row(self, line: int, cells: list[str], remedy: str) -> SheetRow:
        if any(cell.strip() for cell in cells[len(self.cells) :]):
            raise BadList(f"line {line} has {len(cells)} cells, and the header {len(self.cells)}: {remedy}")
        filled: Cells = {name: cell for name, cell in zip(self.places, cells, strict=False) if cell}
        return SheetRow(f"line {line}", self._columns, filled)

    def lacks(self, changes: Iterable[Cells]) -> list[str]:
        return list(dict.fromkeys(name for cells in changes for name in cells if name not in self.places))

    def by_place(self, cells: Cells, added: list[str]) -> dict[int, str]:
        """What a row gets, by the index of the cell. That includes every column that is being added."""
        new = {len(self.cells) + index: str(cells.get(name, "")) for index, name in enumerate(added)}
        return new | {self.places[name]: str(value) for name, value in cells.items() if name in self.places}
