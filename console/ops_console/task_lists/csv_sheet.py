"""Reads and rewrites a list in CSV."""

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
    """A table below its header. Each row is known by its span of lines, so that it can be rewritten alone."""

    def __init__(self, text: str) -> None:
        self._lines = io.StringIO(text, newline="").readlines()
        top, self._separator = _find_header(self._lines)
        (self._header_span, self._header), *records = self._records_from(top)
        self._names = _distinct(self._header)
        tasks = [(span, cells) for span, cells in records if _has_words(cells) and cells != self._header]
        self._spans = [span for span, _ in tasks]
        self.rows = [self._row(span, cells) for span, cells in tasks]

    def with_cells(self, changes: dict[int, Cells]) -> str:
        added = list(
            dict.fromkeys(name for cells in changes.values() for name in cells if name not in self._names)
        )
        names, lines = [*self._names, *added], self._lines.copy()
        if added:
            self._rewrite(lines, self._header_span, [*self._header, *added])
        for index in range(len(self.rows)) if added else changes:
            cells = _split(self._lines[self._spans[index]], self._separator)
            cells += [""] * (len(names) - len(cells))
            for name, value in changes.get(index, {}).items():
                cells[names.index(name)] = f"'{value}" if _FORMULA.match(str(value)) else str(value)
            self._rewrite(lines, self._spans[index], cells)
        return "".join(lines)

    def _records_from(self, top: int) -> Iterator[tuple[slice, list[str]]]:
        reader = csv.reader(self._lines[top:], delimiter=self._separator, skipinitialspace=True, strict=True)
        start = top
        try:
            for cells in reader:
                yield slice(start, start := top + reader.line_num), cells
        except csv.Error as error:
            raise BadList(f"line {start + 1}: {error}; is a quotation mark unmatched?") from None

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
    """Its index and separator. Not by `csv.Sniffer`, which a comma in a name or a short row misleads."""
    for number, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in SEPARATORS:
            columns = columns_of(tuple(_split([line], separator)))
            if "id" in columns and len(columns) > 1:
                return number, separator
    raise BadList(f"none of the first {HEADER_WITHIN} lines is a header with id and a column such as subject")


def _has_words(cells: list[str]) -> bool:
    return any(map(str.isalnum, "".join(cells)))


def _distinct(header: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for number, name in enumerate(header, 1):
        seen[name if name.strip() and name not in seen else f"{name} (column {number})".strip()] = None
    return list(seen)
