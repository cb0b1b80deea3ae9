"""Builds and fits lines of Rich `Text`, whose styles are tones such as "bad bold" (see `themes.style_of`).

No string is read as markup, and every line reaches the screen through `clip`, so it holds no control code.
A line may be shared, so it is never changed once it is built.
"""

import io
from collections.abc import Iterable
from functools import lru_cache

from rich.console import Console
from rich.text import Text, TextType

from ops_console.text import strip_controls

_CHARACTERS_PER_CELL = 8  # Room for combining marks. Text past this could not be seen anyway.
_MAX_FOLDED = 700
_WRAPPER = Console(file=io.StringIO())


def _safe(text: str) -> str:
    """Rich would drop some control codes unseen, and a last joiner would swallow the next part's cell."""
    return text if text.isprintable() else strip_controls(text).rstrip("\N{ZERO WIDTH JOINER}")


@lru_cache(maxsize=512)
def toned(text: str, tone: str) -> Text:
    return Text(_safe(text), tone)


def dim(text: str) -> Text:
    return toned(text, "dim")


def line_of(*parts: TextType) -> Text:
    return Text.assemble(*[_safe(part) if isinstance(part, str) else part for part in parts])


def joined(parts: Iterable[TextType], between: str = " · ") -> Text:
    """The parts that are not empty, with a dim separator."""
    pieces: list[TextType] = []
    for part in filter(None, parts):
        pieces += [dim(between), part] if pieces else [part]
    return line_of(*pieces)


def clip(text: TextType, width: int) -> Text:
    """A new line of at most `width` cells, with an ellipsis if it was cut."""
    line, width = line_of(text), max(width, 0)
    line.plain = _safe(line.plain[: width * _CHARACTERS_PER_CELL].replace("\n", " "))
    line.truncate(width, overflow="ellipsis")
    return line


def fit(text: TextType, width: int, *, right: bool = False) -> Text:
    """A new line of exactly `width` cells."""
    line = clip(text, width)
    padding = " " * (width - line.cell_len)
    return Text.assemble(padding, line) if right else line.append(padding)


def spread(left: TextType, right: TextType, width: int, *, fill: str = " ", tone: str = "") -> Text:
    """A line with one text at each end. If there is no room for both, the left is cut."""
    end = clip(right, width)
    start = clip(left, width - end.cell_len)
    return start.append(fill * (width - start.cell_len - end.cell_len), tone).append(end)


def folded(text: TextType, width: int) -> list[Text]:
    """The lines that a table's cell takes if it is not cut."""
    line = clip(text, _MAX_FOLDED)
    if line.cell_len <= width:
        return [line]
    return [part[: len(part.plain.rstrip())] for part in line_of(line).wrap(_WRAPPER, width, overflow="fold")]


@lru_cache(maxsize=512)
def wrapped(text: str, width: int) -> tuple[str, ...]:
    lines = Text(strip_controls(text).strip("\n")).wrap(_WRAPPER, max(width, 8), overflow="fold")
    return tuple(line.plain.rstrip() for line in lines)
