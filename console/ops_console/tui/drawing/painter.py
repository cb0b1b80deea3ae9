"""Turns lines of text into the segments that a terminal shows, in a theme's colours."""

from functools import lru_cache
from typing import NamedTuple

from rich.console import Console
from rich.segment import Segment
from rich.style import Style, StyleType
from rich.text import Span, TextType

from ops_console.tui.drawing.lines import fit, line_of
from ops_console.tui.drawing.themes import style_of

Segments = tuple[Segment, ...]


class Painter(NamedTuple):
    """Paints for one terminal and theme, on a `background` from the palette."""

    console: Console
    theme: str
    background: str = "ground"

    def paint(self, text: TextType, width: int, *, right: bool = False) -> Segments:
        """The text in exactly `width` cells. All that the widgets draw passes here."""
        if isinstance(text, str):
            return _paint(self, text, "", (), width, right)
        return _paint(self, text.plain, text.style, tuple(text.spans), width, right)

    def style(self, tone: StyleType) -> Style:
        return style_of(self.theme, self.console.color_system, tone) if isinstance(tone, str) else tone


@lru_cache(maxsize=1024)
def _paint(
    painter: Painter, plain: str, tone: StyleType, spans: tuple[Span, ...], width: int, right: bool
) -> Segments:
    """Cached, since most cells recur from one row or reading to the next, and Rich is slow to render them."""
    text = line_of(plain)
    text.style, text.spans = tone, list(spans)
    line = fit(text, width, right=right)
    line.spans = [Span(start, end, painter.style(style)) for start, end, style in line.spans]
    base = painter.style(f"text on-{painter.background}")
    segments = list(Segment.apply_style(line.render(painter.console), base))
    # An emoji whose parts lie in two spans is one width as a line, and another as segments.
    return tuple(Segment.adjust_line_length(segments, width, base))
