"""Where the current page is shown."""

from textual.app import ComposeResult
from textual.geometry import Size
from textual.widget import Widget

from ops_console.tui.page import Page
from ops_console.tui.panels import Item
from ops_console.tui.widgets.listing import Listing

MAX_PANELS = 8


class Board(Widget):
    """Its listings are reused from page to page, since mounting one takes longer than a key press may."""

    def __init__(self) -> None:
        super().__init__()
        self.listings = [Listing() for _ in range(MAX_PANELS)]
        self.current: Listing | None = None

    @property
    def items_in_view(self) -> list[Item]:
        return [item for listing in self.listings if listing.display for item in listing.cursor.in_view]

    def compose(self) -> ComposeResult:
        for listing in self.listings:
            listing.display = False
            yield listing

    def show(self, page: Page, size: Size) -> None:
        placed, focused = page.arranged(size), page.focused
        self.current = None
        for listing, (sheet, place) in zip(self.listings, placed, strict=False):
            listing.show(sheet, page.outlooks[sheet.panel.name], place, is_current=sheet is focused)
            if sheet is focused:
                self.current = listing
        for number, listing in enumerate(self.listings):
            listing.display = number < len(placed)
