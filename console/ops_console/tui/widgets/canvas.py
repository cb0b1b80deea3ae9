"""The base of the widgets that draw their own lines."""

from itertools import zip_longest

from rich.text import Span, Text
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ops_console.tui.drawing.lines import fit
from ops_console.tui.drawing.themes import style_of


def clickable(text: Text, key: str) -> Text:
    """Makes a click on the text stand for a key."""
    text.apply_meta({"key": key})
    return text


class Canvas(Widget):
    """Draws whole lines in the theme's colours, and repaints only those that changed."""

    ALLOW_SELECT = False

    class KeyClicked(Message):
        """A click on text that stands for a key."""

        def __init__(self, key: str) -> None:
            super().__init__()
            self.key = key

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False  # Or the mouse's every move over clickable text would repaint it.
        self.lines: list[Text] = []

    def paint(self, lines: list[Text]) -> None:
        before, self.lines = self.lines, lines
        for y, (old, new) in enumerate(zip_longest(before, lines)):
            if old != new:
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        console, theme, width = self.app.console, self.app.theme, self.size.width
        line = fit(self.lines[y] if y < len(self.lines) else "", width)
        line.stylize_before("text on-ground")
        line.spans = [
            Span(start, end, style_of(theme, console.color_system, tone) if isinstance(tone, str) else tone)
            for start, end, tone in line.spans
        ]
        return Strip(line.render(console), width)

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.post_message(self.KeyClicked(key))
