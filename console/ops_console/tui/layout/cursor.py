"""Moves the cursor within a panel, and works out which rows are in view."""

from collections.abc import Sequence
from typing import Any

from textual.geometry import Region

from ops_console.tui.layout.document import Document
from ops_console.tui.layout.panel import UNCHANGED, PanelState, is_selectable, link_of
from ops_console.tui.layout.table import Table


class Cursor:
    """A position in a panel that has been given its region of the screen. It changes only `state`."""

    def __init__(self, table: Table, state: PanelState, region: Region, *, is_focused: bool) -> None:
        self.table, self.data, self.columns = table, table.data, table.columns
        self.panel, self.items = self.data.panel, self.data.items
        self.state = state
        self.region = region
        self.is_focused = is_focused
        self.has_head = self.panel.headed and bool(self.items) and region.height > 3
        self.height = max(region.height - 2 - self.has_head, 1)  # Of the rows in view.
        is_rearranged = not isinstance(self.items, Document) and self.data.query != UNCHANGED
        self._rest = 0 if is_rearranged else self.panel.rests_at % max(len(self.items), 1)
        if isinstance(self.items, Document):
            self._find_place_in(self.items)
        else:
            self._find_selection()

    @property
    def item(self) -> Any | None:
        return self.items[self.state.index] if self.items else None

    @property
    def in_view(self) -> Sequence[Any]:
        return self.items[self.state.top : self.state.top + self.height]

    @property
    def marked(self) -> list[Any]:
        marked = self.state.marked
        return [item for item in self.items if item.id in marked] if marked else []

    def lines_by_row(self) -> dict[int, int]:
        """The rows on screen, by index, and how many lines each takes."""
        state = self.state
        rows = range(state.top, min(state.top + self.height, len(self.items)))
        return self.table.share_lines(rows, state.index if self.is_focused else None, self.height)

    def _find_selection(self) -> None:
        """Follows the selected row to its new index, and keeps it on the same line of the screen."""
        items, state = self.items, self.state
        if state.shown_query != self.data.query:  # After a new filter or order, the first row is wanted.
            state.index, state.top, state.selected, state.is_chosen = 0, 0, None, False
            state.shown_query = self.data.query
        index = state.index
        if state.selected is not None and (index >= len(items) or items[index].id != state.selected):
            index = next((place for place, item in enumerate(items) if item.id == state.selected), index)
        if not state.is_chosen and (index >= self.height or self._rest or not self.is_focused):
            index = self._rest  # A row that nobody chose must not scroll the worst ones out of view.
        if state.top:  # At the top, a new and worse row should come into view.
            state.top += index - state.index
        self._place(index)

    def _find_place_in(self, document: Document) -> None:
        """Keeps to the same place in the text at any width, unless something new is sought."""
        state = self.state
        if state.is_chosen and state.selected:
            index = document.row_at(int(state.selected))
            state.top += index - state.index
            self._place(index)
        else:
            self._show_in_context(self._rest)
        if state.shown_query != self.data.query:
            state.shown_query = self.data.query
            self.find(1, start=state.top - 1)

    def _show_in_context(self, index: int) -> None:
        """What led up to a line tells more than what followed it."""
        self.state.top = index - self.height * 2 // 3
        self._place(index)

    def find(self, direction: int, start: int | None = None) -> None:
        """Goes to a document's next match."""
        if isinstance(self.items, Document):
            index = self.items.next_match(self.state.index if start is None else start, direction)
            if index is not None:
                if not 0 <= index - self.state.top < self.height:
                    self._show_in_context(index)
                self._place(index)
                self.state.is_chosen = True

    def _place(self, index: int) -> None:
        items, state = self.items, self.state
        state.index = max(min(index, len(items) - 1), 0)
        state.selected = items[state.index].id if items else None
        top = min(max(state.top, state.index - self.height + 1), state.index)
        state.top = max(min(top, len(items) - self.height), 0)

    def go_to(self, index: int) -> None:
        self._place(index)
        self.state.is_chosen = self.state.index != self._rest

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

    def turn_page(self, direction: int) -> None:
        self.scroll(direction * len(self.lines_by_row()))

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
