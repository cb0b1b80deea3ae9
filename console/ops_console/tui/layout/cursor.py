"""Moves the cursor within a panel, and works out which rows and columns are in view."""

from typing import Any, NamedTuple

from textual.geometry import Region

from ops_console.tui.layout.panel import Column, PanelData, PanelState, is_selectable, link_of

FRAME_WIDTH = 5  # Two borders, two cells for the cursor and the mark, and a margin.
GAP = "  "  # Between columns.


class ShownColumn(NamedTuple):
    """A column that there is room for."""

    number: int
    column: Column[Any]
    width: int


class Cursor:
    """A position in a panel that has been given its region of the screen. It changes only `state`."""

    def __init__(self, data: PanelData, state: PanelState, region: Region, *, is_focused: bool) -> None:
        self.data, self.panel, self.items = data, data.panel, data.items
        self.state = state
        self.region = region
        self.is_focused = is_focused
        self.has_head = self.panel.headed and bool(self.items) and region.height > 3
        self.height = max(region.height - 2 - self.has_head, 1)  # Of the rows in view.
        self.columns = self._columns_that_fit()
        self._find_selection()

    @property
    def item(self) -> Any | None:
        return self.items[self.state.index] if self.items else None

    @property
    def in_view(self) -> list[Any]:
        return self.items[self.state.top : self.state.top + self.height]

    @property
    def marked(self) -> list[Any]:
        marked = self.state.marked
        return [item for item in self.items if item.id in marked] if marked else []

    def _columns_that_fit(self) -> list[ShownColumn]:
        shown = {
            number: each for number, each in enumerate(self.panel.columns) if each.needs <= self.region.width
        }
        taken = sum(column.width for column in shown.values()) + len(GAP) * (len(shown) - 1)
        sharing = sum(not column.width for column in shown.values())
        share = max((self.region.width - FRAME_WIDTH - taken) // max(sharing, 1), 4)
        return [ShownColumn(number, column, column.width or share) for number, column in shown.items()]

    def _find_selection(self) -> None:
        """Follows the selected row to its new index, and keeps it on the same line of the screen."""
        items, state = self.items, self.state
        if state.shown_query != self.data.query:  # After a new filter or order, the first row is wanted.
            state.index, state.top, state.selected, state.is_chosen = 0, 0, None, False
            state.shown_query = self.data.query
        index = state.index
        if state.selected is not None and (index >= len(items) or items[index].id != state.selected):
            index = next((place for place, item in enumerate(items) if item.id == state.selected), index)
        if not state.is_chosen and (index >= self.height or not self.is_focused):
            index = 0  # A row that nobody chose must not scroll the worst ones out of view.
        if state.top:  # At the top, a new and worse row should come into view.
            state.top += index - state.index
        self._place(index)

    def _place(self, index: int) -> None:
        items, state = self.items, self.state
        state.index = max(min(index, len(items) - 1), 0)
        state.selected = items[state.index].id if items else None
        top = min(max(state.top, state.index - self.height + 1), state.index)
        state.top = max(min(top, len(items) - self.height), 0)

    def go_to(self, index: int) -> None:
        self._place(index)
        self.state.is_chosen = self.state.index > 0

    def step(self, direction: int) -> None:
        """Goes to the next row. In prose, goes to the next link in view, or else scrolls by a line."""
        items, state = self.items, self.state
        beyond = state.top + self.height if direction > 0 else state.top - 1
        ahead = range(state.index + direction, max(min(beyond, len(items)), -1), direction)
        stop = next((index for index in ahead if is_selectable(items[index])), None)
        if stop is not None or 0 <= beyond < len(items):
            self.go_to(beyond if stop is None else stop)

    def scroll(self, lines: int) -> None:
        self.state.top += lines
        self.go_to(self.state.index + lines)

    def mark(self) -> None:
        if (item := self.item) and link_of(item):
            self.state.marked ^= {item.id}
        self.step(1)

    def mark_all(self) -> None:
        every = {item.id for item in self.items if link_of(item)}
        self.state.marked = set() if self.state.marked >= every else every

    def sort_by(self, column: int | None, *, backwards: bool | None = None) -> None:
        """Unless `backwards` says otherwise, a column of numbers begins with the largest."""
        if backwards is None:
            backwards = column is not None and self.panel.columns[column].right
        self.state.sort, self.state.backwards = column, backwards

    def load_more_at_end(self) -> bool:
        """Raises the limit if the last row loaded is in view. Returns whether to read the page again."""
        if self.data.has_more and self.state.top + self.height >= len(self.items) == self.state.limit:
            self.state.limit *= 2
            return True
        return False
