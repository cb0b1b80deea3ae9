"""Fits a panel's columns to a width, and works out how many lines its rows then take."""

from typing import Any, NamedTuple

from rich.text import Text, TextType

from ops_console.tui.drawing.lines import folded
from ops_console.tui.layout.panel import Column, PanelData

FRAME_WIDTH = 5  # Two borders, two cells for the cursor and the mark, and a margin.
GAP = "  "  # Between columns.


class ShownColumn(NamedTuple):
    """A column that there is room for."""

    number: int
    column: Column[Any]
    width: int


class Table:
    """A panel's rows at one width."""

    def __init__(self, data: PanelData, width: int) -> None:
        self.data, self.width = data, width
        shown = {number: each for number, each in enumerate(data.panel.columns) if each.needs <= width}
        taken = sum(column.width for column in shown.values()) + len(GAP) * (len(shown) - 1)
        sharing = sum(not column.width for column in shown.values())
        share = max((width - FRAME_WIDTH - taken) // max(sharing, 1), 4)
        self.columns = [ShownColumn(number, each, each.width or share) for number, each in shown.items()]
        self._wrapping = next((each for each in self.columns if each.column.wraps), None)
        self._folds: dict[int, list[Text]] = {}

    def wanted_height(self, room: int) -> int:
        """With its frame: two lines for each row that is too long for one, and all of any one row."""
        rows = len(self.data.items)
        extra = [self._lines_in(index) - 1 for index in range(rows if rows < room else 0)]
        return self.data.panel.height_for(rows) + sum(map(bool, extra)) + max([1, *extra]) - 1

    def share_lines(self, rows: range, selected: int | None, room: int) -> dict[int, int]:
        """The selected row is shown whole, even at the cost of others. They share the lines that are left."""
        lines = dict.fromkeys(rows, 1)
        if self._wrapping is None:
            return lines
        if selected is not None and selected in rows:
            lines[selected] = min(self._lines_in(selected), room)
            while sum(lines.values()) > room:
                del lines[max(lines) if max(lines) > selected else min(lines)]
        for _ in range(room - sum(lines.values())):
            if cut := [index for index, count in lines.items() if count < self._lines_in(index)]:
                lines[min(cut, key=lines.__getitem__)] += 1
        return lines

    def cells(self, index: int, lines: int) -> list[list[TextType]]:
        """The cells on each of a row's lines."""
        item = self.data.items[index]
        if lines == 1:
            return [[shown.column.draw(item) for shown in self.columns]]
        fold = self._fold(index)
        parts = [*fold[: lines - 1], Text(" ").join(fold[lines - 1 :])]
        return [
            [part if column.wraps else "" if number else column.draw(item) for _, column, _ in self.columns]
            for number, part in enumerate(parts)
        ]

    def _lines_in(self, index: int) -> int:
        return max(len(self._fold(index)), 1)

    def _fold(self, index: int) -> list[Text]:
        if self._wrapping and index not in self._folds:
            self._folds[index] = folded(
                self._wrapping.column.draw(self.data.items[index]), self._wrapping.width
            )
        return self._folds.get(index, [])
