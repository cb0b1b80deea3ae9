"""The base of the widgets that draw their own lines."""

from dataclasses import dataclass
from itertools import zip_longest

from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ops_console.tui.drawing.painter import Painter, Segments


def clickable(text: Text, key: str) -> Text:
    """The text, with a click on it standing for a key."""
    return Text.assemble(text, meta={"key": key})


class Canvas(Widget):
    """Shows lines of segments, and repaints only those that changed."""

    ALLOW_SELECT = False

    @dataclass
    class KeyClicked(Message):
        """A click on text that stands for a key."""

        key: str

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False  # Or the mouse's every move over clickable text would repaint it.
        self.lines: list[Segments] = []

    def painter(self, background: str = "ground") -> Painter:
        return Painter(self.app.console, self.app.theme, background)

    def set_lines(self, lines: list[Segments]) -> None:
        before, self.lines = self.lines, lines
        for y, (old, new) in enumerate(zip_longest(before, lines)):
            if old != new:
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        return Strip(self.lines[y]) if y < len(self.lines) else Strip.blank(self.size.width, self.rich_style)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.post_message(self.KeyClicked(key))
