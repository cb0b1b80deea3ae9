"""The console's state, which the commands change and the widgets show."""

from textual.geometry import Size

from ops_console.kernel import Row
from ops_console.tui.layout.cursor import Cursor
from ops_console.tui.layout.document import Document
from ops_console.tui.layout.page import Page
from ops_console.tui.layout.panel import link_of
from ops_console.tui.pages.directory import PanelAddress, views
from ops_console.tui.pages.header import HeaderData


class ConsoleState:
    """The current view, the pages opened on top of it, and the panels that are on screen."""

    def __init__(self, *, read_only: bool) -> None:
        self.read_only = read_only
        self.header = HeaderData()
        self.views = {page.title: page for page in views()}
        self.view = self._first_view = next(iter(self.views))
        self.opened: list[Page] = []
        self.cursors: list[Cursor] = []  # One for each panel on screen.
        self.undoable: list[list[Row]] = []  # The rows of each acknowledgement made here, the latest last.

    @property
    def page(self) -> Page:
        return self.opened[-1] if self.opened else self.views[self.view]

    @property
    def cursor(self) -> Cursor | None:
        """That of the focused panel."""
        return next((cursor for cursor in self.cursors if cursor.is_focused), None)

    @property
    def is_at_start(self) -> bool:
        return not self.opened and self.view == self._first_view

    @property
    def is_in_document(self) -> bool:
        return self.cursor is not None and isinstance(self.cursor.items, Document)

    @property
    def out_of_sight(self) -> list[str]:
        """The names of the panels that have rows, but no room."""
        shown = {cursor.panel.name for cursor in self.cursors}
        return [data.panel.name for data in self.page.panels if data.items and data.panel.name not in shown]

    def lay_out(self, size: Size) -> None:
        self.cursors = list(self.page.lay_out(size))

    def runs_in_view(self) -> set[str]:
        rows = [self.page.data.subject, *(link_of(item) for each in self.cursors for item in each.in_view)]
        return {getattr(row, "run", row.id) for row in rows if row}

    def switch(self, view: str) -> None:
        self.view, self.opened = view, []

    def next_view(self, step: int) -> None:
        names = list(self.views)
        self.switch(names[(names.index(self.view) + step) % len(names)])

    def open(self, place: Page | PanelAddress) -> None:
        if isinstance(place, Page):
            self.opened.append(place)
        else:
            self.switch(place.view)
            self.page.focus = place.panel
            self.set_filter(place.filter)

    def back(self) -> None:
        if self.opened:
            self.opened.pop()
        elif self.is_at_start:
            self.page.focus = ""  # The cursor goes to whatever needs the operator again.
        else:
            self.switch(self._first_view)

    def set_filter(self, text: str) -> None:
        self.page.panel_states[self.page.focus].filter = text
