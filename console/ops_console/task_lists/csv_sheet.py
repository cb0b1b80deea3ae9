"""A list as a table of text."""

import csv
import io
import re
from collections.abc import Iterator

from ops_console.task_lists.sheet import BadList, Cells, SheetRow, columns_of

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # Lines.

# A spreadsheet would run such a cell. An apostrophe before it keeps it text, and is not part of the value.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


class CsvSheet:
    def __init__(self, text: str) -> None:
        self._lines = io.StringIO(text, newline="").readlines()
        top, self._separator = _find_header(self._lines)
        self._header_span, *spans = self._spans_from(top)
        self._header = self._cells(self._header_span)
        self._names = _distinct(self._header)
        self._spans: list[slice] = []
        self.rows: list[SheetRow] = []
        for span in spans:
            cells = self._cells(span)
            if (
                any(map(str.isalnum, "".join(cells))) and cells != self._header
            ):  # Not a blank, rule or repeat.
                self._spans.append(span)
                self.rows.append(self._row(span, cells))

    def with_cells(self, changes: dict[int, Cells]) -> str:
        added = list(
            dict.fromkeys(name for cells in changes.values() for name in cells if name not in self._names)
        )
        names, lines = [*self._names, *added], self._lines.copy()
        if added:
            self._rewrite(lines, self._header_span, [*self._header, *added])
        for index in range(len(self.rows)) if added else changes:
            cells = self._cells(self._spans[index])
            cells += [""] * (len(names) - len(cells))
            for name, value in changes.get(index, {}).items():
                cells[names.index(name)] = f"'{value}" if _FORMULA.match(str(value)) else str(value)
            self._rewrite(lines, self._spans[index], cells)
        return "".join(lines)

    def _spans_from(self, top: int) -> Iterator[slice]:
        reader = csv.reader(self._lines[top:], delimiter=self._separator, skipinitialspace=True, strict=True)
        start = top
        try:
            for _ in reader:
                yield slice(start, start := top + reader.line_num)
        except csv.Error as error:
            raise BadList(f"line {start + 1}: {error}; is a quotation mark unmatched?") from None

    def _cells(self, span: slice) -> list[str]:
        return _split(self._lines[span], self._separator)

    def _row(self, span: slice, cells: list[str]) -> SheetRow:
        place = f"line {span.start + 1}"
        if any(cell.strip() for cell in cells[len(self._names) :]):
            raise BadList(
                f"{place} has {len(cells)} cells, and the header {len(self._names)}: "
                f"put quotation marks around text that holds {self._separator!r}"
            )
        values = (cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell for cell in cells)
        return SheetRow(place, dict.fromkeys(self._names, "") | dict(zip(self._names, values, strict=False)))

    def _rewrite(self, lines: list[str], span: slice, cells: list[str]) -> None:
        old = "".join(self._lines[span])
        quotes_all = self._lines[self._header_span.start].startswith('"') and old.startswith('"')
        new = io.StringIO()
        writer = csv.writer(
            new, delimiter=self._separator, quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
        )
        writer.writerow(cells)
        ending = old[len(old.rstrip("\r\n")) :]
        lines[span] = [new.getvalue().removesuffix("\r\n") + ending] + [""] * (span.stop - span.start - 1)


def _split(lines: list[str], separator: str) -> list[str]:
    try:
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=True), [])
    except csv.Error as error:
        raise BadList(str(error)) from None


def _find_header(lines: list[str]) -> tuple[int, str]:
    for number, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in SEPARATORS:
            columns = columns_of(tuple(_split([line], separator)))
            if "id" in columns and len(columns) > 1:
                return number, separator
    raise BadList(f"none of the first {HEADER_WITHIN} lines is a header with id and a column such as subject")


def _distinct(header: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        seen[name if name.strip() and name not in seen else f"{name} (column {number})".strip()] = None
    return list(seen)
