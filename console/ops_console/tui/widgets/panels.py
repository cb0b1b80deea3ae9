"""The one list widget. It draws the rows in view and its own frame, so its cost ignores the list's length."""

from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region, Size
from textual.message import Message
from textual.widget import Widget

from ops_console.tui.drawing.lines import Fragment, Line, LineLike, clip, dim, fit, joined, line_of, spread
from ops_console.tui.layout.cursor import Cursor
from ops_console.tui.layout.page import FRAME_WIDTH, Page
from ops_console.tui.layout.panel import Column, Item, PanelData, PanelState, TextRow, is_selectable
from ops_console.tui.widgets.canvas import Canvas

_GAP = Fragment("  ")
_WHEEL_LINES = 3


class PanelWidget(Canvas):
    cursor: Cursor
    place = Region()
    is_current = False

    class Touched(Message):
        """The mouse has moved the cursor, or changed the order."""

        def __init__(self, panel: str, *, opens: bool = False, reorders: bool = False) -> None:
            super().__init__()
            self.panel = panel
            self.opens = opens
            self.reorders = reorders

    def show(self, sheet: PanelData, outlook: PanelState, place: Region, *, is_current: bool) -> None:
        if place != self.place:
            self.styles.offset = place.offset
            self.styles.width, self.styles.height = place.size
        self.place, self.is_current = place, is_current
        self._has_head = sheet.panel.headed and bool(sheet.items) and place.height > 3
        self.cursor = Cursor(sheet, outlook, max(place.height - 2 - self._has_head, 1))
        self.cursor.settle(is_current=is_current)
        self.redraw()

    @property
    def columns(self) -> list[tuple[int, Column[Any], int]]:
        """The number and the width of each column that there is room for."""
        shown = [
            (number, column)
            for number, column in enumerate(self.cursor.sheet.panel.columns)
            if column.needs <= self.place.width
        ]
        left = self._text_width - sum(column.width + len(_GAP.text) for _, column in shown) + len(_GAP.text)
        share = max(left // max(sum(not column.width for _, column in shown), 1), 4)
        return [(number, column, column.width or share) for number, column in shown]

    @property
    def _text_width(self) -> int:
        return self.place.width - FRAME_WIDTH

    @property
    def _edge_tone(self) -> str:
        return (self.cursor.sheet.panel.tone or "accent") if self.is_current else "faint"

    def redraw(self) -> None:
        sheet, outlook, height = self.cursor
        columns = self.columns
        in_view = range(outlook.top, min(outlook.top + height, len(sheet.items)))
        body = [self._head(columns)] if self._has_head else []
        body += [self._row(index, columns) for index in in_view] or [self._nothing()]
        body += [[Fragment(" " * (self.place.width - 2))]] * (self.place.height - 2 - len(body))
        footnote = [dim(sheet.panel.footnote)] if sheet.panel.footnote and sheet.items else []
        edge, thumb = Fragment("│", self._edge_tone), self._thumb()
        framed = [
            [edge, *line, Fragment("┃", "dim") if y - self._has_head in thumb else edge]
            for y, line in enumerate(body)
        ]
        self.paint(
            [self._border("╭╮", self._title(), ""), *framed, self._border("╰╯", footnote, self._footing())]
        )

    def _head(self, columns: list[tuple[int, Column[Any], int]]) -> Line:
        outlook, cells = self.cursor.outlook, []
        for number, column, width in columns:
            title = Fragment(column.title.upper(), "dim")
            if number == outlook.sort:
                title = Fragment(title.text[: width - 1] + ("▼" if outlook.backwards else "▲"), "accent bold")
            cells += [*fit(title, width, right=column.right), _GAP]
        return fit([_GAP, *cells[:-1]], self.place.width - 2)

    def _row(self, index: int, columns: list[tuple[int, Column[Any], int]]) -> Line:
        item, outlook = self.cursor.sheet.items[index], self.cursor.outlook
        is_blank = isinstance(item, TextRow) and not item.line
        is_selected = self.is_current and index == outlook.index and not is_blank
        line = [
            Fragment("▌" if is_selected else " ", self._edge_tone),
            Fragment("*" if item.id in outlook.marked else " ", "warn bold"),
        ]
        for _, column, width in columns:
            line += [*fit(column.ink(item), width, right=column.right), _GAP]
        room = self.place.width - 2
        spare = room - sum(width + len(_GAP.text) for _, _, width in columns)
        line = [*line[:-1], Fragment(" " * spare)] if spare >= 0 else fit(line[:-1], room)
        if is_selected and is_selectable(item):
            return [Fragment(span.text, f"{span.tone} on-chosen") for span in line]
        return line

    def _nothing(self) -> Line:
        empty = self.cursor.sheet.panel.empty
        if self.cursor.outlook.filter:
            empty = "Nothing matches the filter; esc clears it."
        return fit(line_of(_GAP, dim(empty) if isinstance(empty, str) else empty), self.place.width - 2)

    def _title(self) -> Line:
        panel, items, _, total, _ = self.cursor.sheet
        name = Fragment(panel.name, f"{panel.tone or ('accent' if self.is_current else '')} bold")
        count = f" ({len(items):,}+)" if total is None else f" ({total:,})"
        note = panel.note(items) if callable(panel.note) else panel.note
        heading = line_of(name, dim(count if panel.counted and items else ""))
        return joined([heading, dim(note) if isinstance(note, str) else note], "  ")

    def _footing(self) -> Line:
        sheet, outlook, height = self.cursor
        loaded, marked = len(sheet.items), len(self.cursor.marked)
        position = f"{outlook.index + 1:,}/{loaded:,}" + "+" * sheet.has_more
        return joined(
            [
                Fragment(f"/{outlook.filter[:30]}" if outlook.filter else "", "warn"),
                Fragment(f"{marked:,} marked" if marked else "", "warn"),
                dim(position if loaded > height else ""),
            ]
        )

    def _border(self, corners: str, left: LineLike, right: LineLike) -> Line:
        tone, width = self._edge_tone, self.place.width - 4
        start, end = (line_of(" ", clip(ink, width - 2), " ") if ink else [] for ink in (left, right))
        middle = spread(start, end, width, fill="─", tone=tone)
        return [Fragment(corners[0] + "─", tone), *middle, Fragment("─" + corners[1], tone)]

    def _thumb(self) -> range:
        sheet, outlook, height = self.cursor
        hidden = len(sheet.items) - height
        if hidden <= 0:
            return range(0)
        size = max(height * height // len(sheet.items), 1)
        start = round(outlook.top / hidden * (height - size))
        return range(start, start + size)

    def on_click(self, event: events.Click) -> None:
        sheet, outlook, height = self.cursor
        line, opens = event.y - 1 - self._has_head, False
        if line == -1 and self._has_head:
            self._sort_at(event.x)
        elif 0 <= line < height and event.x == self.place.width - 1:
            self.cursor.go_to(round(line / max(height - 1, 1) * len(sheet.items)))
        elif 0 <= line < min(height, len(sheet.items)):
            self.cursor.go_to(outlook.top + line)
            opens = event.chain == 2
        self.post_message(self.Touched(sheet.panel.name, opens=opens, reorders=line == -1))

    def _sort_at(self, x: int) -> None:
        outlook, end = self.cursor.outlook, 1 + len(_GAP.text)
        for number, _, width in self.columns:
            end += width + len(_GAP.text)
            if x < end:
                self.cursor.sort_by(
                    number, backwards=not outlook.backwards if outlook.sort == number else None
                )
                return

    def on_mouse_scroll_down(self) -> None:
        self._wheel(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self._wheel(-_WHEEL_LINES)

    def _wheel(self, lines: int) -> None:
        self.cursor.scroll(lines)
        self.post_message(self.Touched(self.cursor.sheet.panel.name))


MAX_PANELS = 8


class PageWidget(Widget):
    """Its listings are reused from page to page, since mounting one takes longer than a key press may."""

    def __init__(self) -> None:
        super().__init__()
        self.listings = [PanelWidget() for _ in range(MAX_PANELS)]
        self.current: PanelWidget | None = None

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
            listing.show(sheet, page.panel_states[sheet.panel.name], place, is_current=sheet is focused)
            if sheet is focused:
                self.current = listing
        for number, listing in enumerate(self.listings):
            listing.display = number < len(placed)
