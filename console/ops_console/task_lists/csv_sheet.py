"""A list in CSV, with any of the usual separators."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from ops_console.task_lists.columns import is_header
from ops_console.task_lists.sheet import (
    MAX_BYTES,
    MAX_COLUMNS,
    MAX_ROWS,
    MAX_VALUES,
    BadList,
    Cells,
    Edit,
    Header,
    SheetRow,
    edited,
    require_at_most,
)

HEADER_WITHIN = 50  # Lines.
LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")

_SEPARATORS = ",;\t|"
_MAX_CELLS = 4 * MAX_VALUES  # Most of a tracker's cells are empty, and those cost little.
# A spreadsheet would run such a cell. An apostrophe before it keeps it text, and is not part of the value.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# Every separator counts, since a spreadsheet may split at another than the file's own.
_NEEDS_QUOTES = re.compile(rf'["\r\n{_SEPARATORS}]')


class CsvSheet:
    """A table below its header. Each row is known by where it starts in the text."""

    def __init__(self, text: str) -> None:
        self._text = text
        number, self._top, self._separator = find_header(text)
        self._cell = re.compile(rf' *"(?:[^"]++|"")*+"|[^\r\n{self._separator}]*')
        require_at_most(_MAX_CELLS, text.count(self._separator), "cells")
        records = self._records(number)
        self._header = Header(next(records)[2])
        self._starts: list[int] = []
        self.rows: list[SheetRow] = []
        values, remedy = 0, f"put quotation marks around text that holds {self._separator!r}"
        for line, start, cells in records:
            if self._header.is_task(cells):
                self._starts.append(start)
                self.rows.append(self._header.row(line, list(map(_unguarded, cells)), remedy))
                require_at_most(MAX_ROWS, len(self.rows), "rows")
                require_at_most(MAX_VALUES, values := values + len(self.rows[-1].cells), "values")

    def with_cells(self, changes: dict[int, Cells]) -> str:
        added = self._header.lacks(changes.values())
        rows = {self._starts[index]: cells for index, cells in changes.items()}
        if added:
            rows = {start: {} for start in self._starts} | rows | {self._top: {name: name for name in added}}
        wanted = ((start, self._header.by_place(cells, added)) for start, cells in rows.items())
        return edited(self._text, (edit for start, values in wanted for edit in self._edits(start, values)))

    def _records(self, first_line: int) -> Iterator[tuple[int, int, list[str]]]:
        """Each with the number of its first line, and its start."""
        end, separators = self._top, 0

        def lines() -> Iterator[str]:
            nonlocal end, separators
            for line in LINE.finditer(self._text, self._top):
                end, separators = line.end(), separators + line[0].count(self._separator)
                require_at_most(MAX_VALUES, separators, "values")  # Before the reader makes a row of them.
                yield line[0]

        csv.field_size_limit(MAX_BYTES)
        reader = csv.reader(lines(), delimiter=self._separator, skipinitialspace=True, strict=True)
        number, start = first_line, end
        try:
            for cells in reader:
                require_at_most(MAX_COLUMNS, len(cells), f"columns, in line {number}")
                yield number, start, cells
                number, start, separators = first_line + reader.line_num, end, 0
        except csv.Error as error:
            raise BadList(f"line {number}: {error}; is a quotation mark unmatched?") from None

    def _edits(self, start: int, values: dict[int, str]) -> Iterator[Edit]:
        cells = list(self._cells_at(start))
        quotes_all = self._text.startswith('"', self._top) and all(cell[0].endswith('"') for cell in cells)
        for index, cell in enumerate(cells):
            if value := values.get(index):
                yield Edit(*cell.span(), _written(value, quoted=quotes_all or cell[0].endswith('"')))
        missing = (values.get(index, "") for index in range(len(cells), max(values) + 1))
        tail = "".join(self._separator + _written(value, quoted=quotes_all) for value in missing)
        yield Edit(cells[-1].end(), cells[-1].end(), tail)

    def _cells_at(self, start: int) -> Iterator[re.Match[str]]:
        while cell := self._cell.match(self._text, start):
            yield cell
            if not self._text.startswith(self._separator, cell.end()):
                return
            start = cell.end() + 1


def find_header(text: str) -> tuple[int, int, str]:
    """Its line, start and separator. A comma in a name, or a short row, would mislead `csv.Sniffer`."""
    for number, line in enumerate(islice(LINE.finditer(text), HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            require_at_most(MAX_COLUMNS, line[0].count(separator), f"columns, in line {number}")
            try:
                names = next(csv.reader([line[0][: 1 << 20]], delimiter=separator, skipinitialspace=True))
            except csv.Error:
                continue
            if is_header(names):
                return number, line.start(), separator
    raise BadList(f"none of the first {HEADER_WITHIN} lines is a header with id and a column such as subject")


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _written(value: str, *, quoted: bool) -> str:
    text = f"'{value}" if _FORMULA.match(value) else value
    return '"' + text.replace('"', '""') + '"' if quoted or _NEEDS_QUOTES.search(text) else text
