"""A list in the tables of a Markdown page. Text between them, and tables with no id, are passed over."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise

from ops_console.task_lists.columns import is_header
from ops_console.task_lists.csv_sheet import LINE
from ops_console.task_lists.markup import without_markup
from ops_console.task_lists.sheet import (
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

Line = re.Match[str]

_RULE = re.compile(r"(?=.*\|)(?=.*-)[-:| \t]++[\r\n]*\Z")  # The line below a table's header.
_BAR = re.compile(r"(?<!\\)\|")
_ESCAPES = {"|": "\\|", "\n": "<br>", "<br>": "\\<br>"}
_MEANINGS = {escape: meaning for meaning, escape in _ESCAPES.items()}
_SPECIAL = re.compile(r"\||\n|<br>")
_ESCAPE = re.compile(r"\\\||\\?<br>")


class NoTable(BadList):
    """The text has no Markdown table of tasks."""


@dataclass
class _Table:
    header: Header
    top: Line
    rule: Line
    lines: dict[int, Line] = field(default_factory=dict)  # By index of row.


class MarkdownSheet:
    """Each table has a header of its own."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tables: list[_Table] = []
        self.rows: list[SheetRow] = []
        require_at_most(MAX_VALUES, text.count("|"), "values")
        table, is_inside = None, False
        for number, (line, below) in enumerate(pairwise(chain(LINE.finditer(text), [None])), 1):
            if line is None or "|" not in line[0]:
                is_inside = False
                continue
            require_at_most(MAX_COLUMNS, line[0].count("|"), f"columns, in line {number}")
            if _RULE.match(line[0]):
                continue
            cells, was_inside = _values(line), is_inside
            is_inside = was_inside or line[0].lstrip().startswith("|")
            # Inside a table, a rule may also divide its rows.
            if below and _RULE.match(below[0]) and (is_header(cells) or not was_inside):
                table, is_inside = _Table(Header(cells), line, below) if is_header(cells) else None, True
                self._tables += [table] if table else []
                require_at_most(MAX_ROWS, len(self._tables), "rows")
            elif table and is_inside and table.header.is_task(cells):
                table.lines[len(self.rows)] = line
                row = table.header.row(number, cells, "write \\| for a bar within a cell")
                self.rows.append(without_markup(row))
                require_at_most(MAX_ROWS, len(self.rows), "rows")
        if not self._tables:
            raise NoTable("no table has a header with id and a column such as subject")

    def with_cells(self, changes: dict[int, Cells]) -> str:
        return edited(self._text, (edit for table in self._tables for edit in _table_edits(table, changes)))


def begins_table(text: str, start: int) -> bool:
    return any(_RULE.match(line[0]) for line in islice(LINE.finditer(text, start), 1, 2))


def _spans(line: Line) -> list[tuple[int, int]]:
    """The cells, between their bars. The outer bars may be left out."""
    start, end = line.start(), line.start() + len(line[0].rstrip())
    edges = [start - 1, *(bar.start() for bar in _BAR.finditer(line.string, start, end)), end]
    spans = [(left + 1, right) for left, right in pairwise(edges)]
    first = 1 if line[0].lstrip().startswith("|") else 0
    return spans[first : -1 if spans[-1][0] == end and len(spans) > first + 1 else None]


def _values(line: Line) -> list[str]:
    cells = (line.string[start:end].strip() for start, end in _spans(line))
    return [_ESCAPE.sub(lambda escape: _MEANINGS[escape[0]], cell) for cell in cells]


def _table_edits(table: _Table, changes: dict[int, Cells]) -> Iterator[Edit]:
    added = table.header.lacks(changes[index] for index in table.lines if index in changes)
    rows = [(line, changes.get(index, {})) for index, line in table.lines.items()]
    if added:
        rows += [(table.top, {name: name for name in added}), (table.rule, dict.fromkeys(added, "---"))]
    for line, cells in rows:
        if values := table.header.by_place(cells, added):
            yield from _line_edits(line, values)


def _line_edits(line: Line, values: dict[int, str]) -> Iterator[Edit]:
    spans = _spans(line)
    for index, (start, end) in enumerate(spans):
        if value := values.get(index):
            yield Edit(start, end, _written(value).ljust(end - start))
    tail = "".join(f"|{_written(values.get(index, ''))}" for index in range(len(spans), max(values) + 1))
    end = spans[-1][1]
    if tail and not line.string.startswith("|", end):  # With no bar after it, an empty cell would not count.
        tail = f" {tail}|" if tail.endswith("  ") else f" {tail.rstrip()}"
    yield Edit(end, end, tail)


def _written(value: str) -> str:
    return f" {_SPECIAL.sub(lambda special: _ESCAPES[special[0]], value.replace(chr(13), chr(10)))} "
