"""The widgets that show a page's panels."""

from dataclasses import dataclass

from rich.text import Text, TextType
from textual import events
from textual.message import Message
from textual.widget import Widget

from ops_console.tui.drawing.lines import clip, dim, fit, joined, line_of, spread, toned
from ops_console.tui.drawing.painter import Painter, Segments
from ops_console.tui.layout.cursor import Cursor
from ops_console.tui.layout.document import Document
from ops_console.tui.layout.panel import TextRow, is_selectable
from ops_console.tui.layout.table import GAP
from ops_console.tui.widgets.canvas import Canvas

_MAX_PANELS = 8
_WHEEL_LINES = 3


class PageWidget(Widget):
    """Holds the panels' widgets. They are reused, since mounting one takes longer than a key press may."""

    def __init__(self) -> None:
        self._panels = [PanelWidget() for _ in range(_MAX_PANELS)]
        super().__init__(*self._panels)

    def show(self, cursors: list[Cursor], out_of_sight: list[str]) -> None:
        more = f"tab: {', '.join(out_of_sight)}" if out_of_sight else ""
        for widget, cursor in zip(self._panels, cursors, strict=False):
            widget.show(cursor, more if cursor is cursors[-1] else "")
        for number, widget in enumerate(self._panels):
            widget.display = number < len(cursors)

    def redraw_focused(self) -> None:
        for widget in self._panels:
            if widget.display and widget.cursor.is_focused:
                widget.redraw()


class PanelWidget(Canvas):
    """Draws a panel's frame and only the rows in view, so its cost does not grow with the list."""

    cursor: Cursor

    @dataclass
    class MouseUsed(Message):
        """The mouse has moved the cursor, or changed the order."""

        panel: str
        opens: bool = False
        reorders: bool = False

    def show(self, cursor: Cursor, more: str) -> None:
        """`more` names the panels that there is no room for."""
        if not self.lines or cursor.region != self.cursor.region:
            self.styles.offset = cursor.region.offset
            self.styles.width, self.styles.height = cursor.region.size
        self.cursor, self._more = cursor, more
        self._inner_width = cursor.region.width - 2
        self._edge_tone = (cursor.panel.tone or "accent") if cursor.is_focused else "faint"
        self._painter, self._highlighter = self.painter(), self.painter("chosen")
        self._top_border = self._border("╭╮", self._title(), "")
        # By index and height, so that a key draws only the rows that it changes.
        self._rows: dict[tuple[int, int], list[Segments]] = {}
        self.redraw()

    def redraw(self) -> None:
        cursor, paint = self.cursor, self._painter.paint
        body = [paint(self._head(), self._inner_width)] if cursor.has_head else []
        body += [line for index, lines in cursor.lines_by_row().items() for line in self._row(index, lines)]
        if not cursor.items:
            body.append(paint(self._empty(), self._inner_width))
        body += [paint("", self._inner_width)] * (cursor.region.height - 2 - len(body))
        edge, handle, thumb = paint(toned("│", self._edge_tone), 1), paint(dim("┃"), 1), self._thumb()
        framed = [
            edge + line + (handle if y - cursor.has_head in thumb else edge) for y, line in enumerate(body)
        ]
        footnote = cursor.panel.footnote
        if isinstance(footnote, str):
            footnote = dim(footnote if cursor.items else "")
        self.set_lines([self._top_border, *framed, self._border("╰╯", footnote, self._status())])

    def _head(self) -> Text:
        state, titles = self.cursor.state, []
        for number, column, width in self.cursor.columns:
            title = dim(column.title.upper())
            if number == state.sort:
                title = toned(title.plain[: width - 1] + ("▼" if state.backwards else "▲"), "accent bold")
            titles.append(fit(title, width, right=column.right))
        return line_of(GAP, Text(GAP).join(titles))

    def _row(self, index: int, lines: int) -> list[Segments]:
        cursor, item = self.cursor, self.cursor.items[index]
        is_spacer = isinstance(item, TextRow) and item.is_spacer
        is_selected = cursor.is_focused and index == cursor.state.index and not is_spacer
        painter = self._highlighter if is_selected and is_selectable(item) else self._painter
        pointer = painter.paint(toned("▌", self._edge_tone) if is_selected else "", 1)
        mark = painter.paint(toned("*", "warn bold") if item.id in cursor.state.marked else "", 1)
        drawn = None if is_selected else self._rows.get((index, lines))
        drawn = drawn or [self._line(cells, painter) for cells in cursor.table.cells(index, lines)]
        if not is_selected:
            self._rows[index, lines] = drawn
        return [pointer + mark + line for line in drawn]

    def _line(self, cells: list[TextType], painter: Painter) -> Segments:
        columns, room = self.cursor.columns, self._inner_width - 2
        spare = room - sum(width for _, _, width in columns) - len(GAP) * (len(columns) - 1)
        placed = [(cell, each.width, each.column.right) for cell, each in zip(cells, columns, strict=True)]
        if spare < 0:  # The row is cut as a whole.
            return painter.paint(
                Text(GAP).join(fit(cell, width, right=right) for cell, width, right in placed), room
            )
        segments: Segments = ()
        gap = painter.paint(GAP, len(GAP))
        for cell, width, right in placed:
            segments += (gap if segments else ()) + painter.paint(cell, width, right=right)
        return segments + painter.paint("", spare)

    def _empty(self) -> Text:
        if self.cursor.state.filter:
            return dim(f"{GAP}Nothing matches the filter; esc clears it.")
        return line_of(GAP, _dim_if_plain(self.cursor.panel.empty))

    def _title(self) -> Text:
        panel, items, _, total, _ = self.cursor.data
        name = toned(panel.name, f"{panel.tone or ('accent' if self.cursor.is_focused else '')} bold")
        count = f" ({len(items):,}+)" if total is None else f" ({total:,})"
        note = panel.note(items) if callable(panel.note) else panel.note
        heading = line_of(name, dim(count if panel.counted and items else ""))
        return joined([heading, _dim_if_plain(note)], "  ")

    def _status(self) -> Text:
        cursor, state = self.cursor, self.cursor.state
        loaded, marked = len(cursor.items), len(cursor.marked)
        position = f"{state.index + 1:,}/{loaded:,}" + "+" * cursor.data.has_more
        return joined(
            [
                toned(f"/{state.filter[:30]}" if state.filter else "", "warn"),
                toned(self._matches(), "warn"),
                toned(f"{marked:,} marked" if marked else "", "warn"),
                dim(position if loaded > len(cursor.lines_by_row()) else ""),
                dim(self._more),
            ]
        )

    def _matches(self) -> str:
        document, state = self.cursor.items, self.cursor.state
        if not (isinstance(document, Document) and state.filter):
            return ""
        count = document.match_count
        return (
            f"{min(document.matches_before(state.index) + 1, count):,} of {count:,}" if count else "not found"
        )

    def _border(self, corners: str, left: TextType, right: TextType) -> Segments:
        tone, width = self._edge_tone, self._inner_width - 2
        start, end = (line_of(" ", clip(text, width - 2), " ") if text else "" for text in (left, right))
        middle = spread(start, end, width, fill="─", tone=tone)
        line = Text.assemble((corners[0] + "─", tone), middle, ("─" + corners[1], tone))
        return self._painter.paint(line, self.cursor.region.width)

    def _thumb(self) -> range:
        """The lines that the scroll bar's handle covers."""
        height, loaded = self.cursor.height, len(self.cursor.items)
        if loaded <= height:
            return range(0)
        size = max(height * height // loaded, 1)
        start = round(self.cursor.state.top / (loaded - height) * (height - size))
        return range(start, start + size)

    def on_click(self, event: events.Click) -> None:
        cursor, height = self.cursor, self.cursor.height
        line, opens = event.y - 1 - cursor.has_head, False
        rows = [index for index, lines in cursor.lines_by_row().items() for _ in range(lines)]
        if line == -1 and cursor.has_head:
            self._sort_at(event.x)
        elif 0 <= line < height and event.x == cursor.region.width - 1:
            cursor.go_to(round(line / max(height - 1, 1) * len(cursor.items)))
        elif 0 <= line < len(rows):
            cursor.go_to(rows[line])
            opens = event.chain == 2
        self.post_message(self.MouseUsed(cursor.panel.name, opens=opens, reorders=line == -1))

    def _sort_at(self, x: int) -> None:
        state, end = self.cursor.state, 1 + len(GAP)
        for number, _, width in self.cursor.columns:
            end += width + len(GAP)
            if x < end:
                self.cursor.sort_by(number, backwards=not state.backwards if state.sort == number else None)
                return

    def on_mouse_scroll_down(self) -> None:
        self._wheel(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self._wheel(-_WHEEL_LINES)

    def _wheel(self, lines: int) -> None:
        self.cursor.scroll(lines)
        self.post_message(self.MouseUsed(self.cursor.panel.name))


def _dim_if_plain(text: TextType) -> Text:
    return dim(text) if isinstance(text, str) else text
