"""A widget that draws whole lines, and repaints only those that changed."""

from functools import partial
from itertools import zip_longest

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ops_console.tui.drawing.lines import Line, fit
from ops_console.tui.drawing.themes import style_of


class Canvas(Widget):
    ALLOW_SELECT = False

    class Pressed(Message):
        """A click on a span that stands for a key."""

        def __init__(self, key: str) -> None:
            super().__init__()
            self.key = key

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: list[Line] = []

    def paint(self, lines: list[Line]) -> None:
        before, self.lines = self.lines, lines
        for y, (old, new) in enumerate(zip_longest(before, lines)):
            if old != new:
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        line = fit(self.lines[y] if y < len(self.lines) else "", self.size.width)
        style = partial(style_of, self.app.theme, self.app.console.color_system)
        return Strip([Segment(span.text, style(span.tone)) for span in line], self.size.width)

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for span in self.lines[event.y] if event.y < len(self.lines) else ():
            if 0 <= x < cell_len(span.text) and span.key:
                self.post_message(self.Pressed(span.key))
            x -= cell_len(span.text)
