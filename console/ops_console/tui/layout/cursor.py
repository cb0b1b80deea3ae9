"""Moving about in a panel."""

from typing import Any, NamedTuple

from ops_console.tui.layout.panel import PanelData, PanelState, is_selectable, link_of


class Cursor(NamedTuple):
    sheet: PanelData
    outlook: PanelState
    height: int  # Of the rows in view.

    @property
    def item(self) -> Any | None:
        return self.sheet.items[self.outlook.index] if self.sheet.items else None

    @property
    def in_view(self) -> list[Any]:
        return self.sheet.items[self.outlook.top : self.outlook.top + self.height]

    @property
    def marked(self) -> list[Any]:
        marked = self.outlook.marked
        return [item for item in self.sheet.items if item.id in marked] if marked else []

    def settle(self, *, is_current: bool) -> None:
        """Find the selected row again, and keep it on the same line of the screen."""
        items, outlook = self.sheet.items, self.outlook
        if outlook.shown_by != self.sheet.made_by:  # After a new filter or order, the first row is wanted.
            outlook.index, outlook.top, outlook.selected, outlook.is_chosen = 0, 0, None, False
            outlook.shown_by = self.sheet.made_by
        index = outlook.index
        if outlook.selected is not None and (index >= len(items) or items[index].id != outlook.selected):
            index = next((place for place, item in enumerate(items) if item.id == outlook.selected), index)
        if not outlook.is_chosen and (index >= self.height or not is_current):
            index = 0  # A row that nobody chose must not scroll the worst ones out of view.
        if outlook.top:  # At the top, a new and worse row should come into view.
            outlook.top += index - outlook.index
        self._place(index)

    def go_to(self, index: int) -> None:
        self._place(index)
        self.outlook.is_chosen = self.outlook.index > 0

    def _place(self, index: int) -> None:
        items, outlook = self.sheet.items, self.outlook
        outlook.index = max(min(index, len(items) - 1), 0)
        outlook.selected = items[outlook.index].id if items else None
        top = min(max(outlook.top, outlook.index - self.height + 1), outlook.index)
        outlook.top = max(min(top, len(items) - self.height), 0)

    def step(self, direction: int) -> None:
        """To the next row. In prose, to the next link in view, or else scroll by a line."""
        items, outlook = self.sheet.items, self.outlook
        beyond = outlook.top + self.height if direction > 0 else outlook.top - 1
        ahead = range(outlook.index + direction, max(min(beyond, len(items)), -1), direction)
        stop = next((index for index in ahead if is_selectable(items[index])), None)
        if stop is not None or 0 <= beyond < len(items):
            self.go_to(beyond if stop is None else stop)

    def scroll(self, lines: int) -> None:
        self.outlook.top += lines
        self.go_to(self.outlook.index + lines)

    def mark(self) -> None:
        if link_of(item := self.item) and item:
            self.outlook.marked ^= {item.id}
        self.step(1)

    def mark_all(self) -> None:
        every = {item.id for item in self.sheet.items if link_of(item)}
        self.outlook.marked = set() if self.outlook.marked >= every else every

    def sort_by(self, column: int | None, *, backwards: bool | None = None) -> None:
        """Numbers begin with the largest."""
        if backwards is None:
            backwards = column is not None and self.sheet.panel.columns[column].right
        self.outlook.sort, self.outlook.backwards = column, backwards

    def widen_at_end(self) -> bool:
        """Ask for more rows if the last one loaded is in view."""
        loaded = len(self.sheet.items)
        if self.sheet.has_more and self.outlook.top + self.height >= loaded == self.outlook.limit:
            self.outlook.limit *= 2
            return True
        return False
