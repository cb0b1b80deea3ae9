"""All text reaches the screen through `fit`, so it is never markup and never holds a control code."""

import io
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from ops_console.text import strip_controls

_CHARACTERS_PER_CELL = 8  # Room for combining marks. Text past this could not be seen anyway.
_WRAPPER = Console(file=io.StringIO())


class Fragment(NamedTuple):
    text: str
    tone: str = ""  # Names from `themes.Palette`, such as "bad bold".
    key: str = ""  # A click on the span presses this.


Line = list[Fragment]
LineLike = str | Fragment | Line


def line_of(*parts: LineLike) -> Line:
    line: Line = []
    for part in parts:
        line += part if isinstance(part, list) else [Fragment(part) if isinstance(part, str) else part]
    return line


def dim(text: str) -> Fragment:
    return Fragment(text, "dim")


def joined(parts: Iterable[LineLike], between: str = " · ") -> Line:
    """Leaves out the empty parts."""
    line: Line = []
    for part in map(line_of, parts):
        if plain(part):
            line += [dim(between), *part] if line else part
    return line


def plain(line: Line) -> str:
    return "".join(span.text for span in line)


def width_of(line: Line) -> int:
    return sum(cell_len(span.text) for span in line)


def _clipped(ink: LineLike, width: int) -> tuple[Line, int]:
    """With the number of cells left over."""
    line: Line = []
    spans = [span for span in line_of(ink) if span.text]
    for number, span in enumerate(spans, 1):
        if width <= 0:
            break
        text = span.text[: width * _CHARACTERS_PER_CELL]
        if not text.isprintable():
            text = strip_controls(text).replace("\n", " ")
        size = len(text) if text.isascii() else cell_len(text)
        if size > width or (size == width and number < len(spans)):
            text, size = set_cell_size(text, width - 1) + "…", width
        line.append(span if text is span.text else span._replace(text=text))
        width -= size
    return line, width


def clip(ink: LineLike, width: int) -> Line:
    """One harmless line of at most `width` cells."""
    return _clipped(ink, width)[0]


def fit(ink: LineLike, width: int, *, right: bool = False, fill: str = " ", tone: str = "") -> Line:
    """One harmless line of exactly `width` cells."""
    line, missing = _clipped(ink, width)
    padding = [Fragment(fill * missing, tone)] if missing > 0 else []
    return padding + line if right else line + padding


def spread(left: LineLike, right: LineLike, width: int, *, fill: str = " ", tone: str = "") -> Line:
    """If there is no room for both, the left is cut."""
    end = clip(right, width)
    return fit(left, width - width_of(end), fill=fill, tone=tone) + end


@lru_cache(maxsize=512)
def wrapped(text: str, width: int) -> tuple[str, ...]:
    lines = Text(strip_controls(text).strip("\n")).wrap(_WRAPPER, max(width, 8), overflow="fold")
    return tuple(line.plain.rstrip() for line in lines)


def brief(number: float) -> str:
    """`950`, `12.3k`, `4.5M`."""
    for suffix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.3g}"
