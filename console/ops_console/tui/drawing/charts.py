"""Bars and charts, one character to a cell."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from rich.text import Text

from ops_console.tui.drawing.lines import dim, joined, line_of, toned

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_MAX_SLOTS = 12


class Mark(NamedTuple):
    """One cell of a chart."""

    character: str
    tone: str = ""

    def times(self, count: int) -> Text:
        return toned(self.character * count, self.tone)


def bar(share: float, width: int, tone: str) -> Text:
    full = min(max(math.ceil(share * width), 0), width)
    return line_of(toned("━" * full, tone), toned("─" * (width - full), "faint"))


def slots(taken: int, cap: int) -> Text:
    """A square for each slot, or nothing if there are too many to count at a glance."""
    if max(taken, cap) > _MAX_SLOTS:
        return Text()
    over = max(taken - cap, 0)
    return Text.assemble(("■" * (taken - over), "accent"), ("□" * (cap - taken), "dim"), ("+" * over, "bad"))


def strip(marks: Iterable[Mark]) -> Text:
    return line_of(*(mark.times(len(list(same))) for mark, same in groupby(marks)))


def legend(names: Mapping[Mark, str]) -> Text:
    return joined([line_of(mark.times(1), dim(f" {name}")) for mark, name in names.items()], "  ")


def column_chart(values: Sequence[float], height: int) -> list[Text]:
    """Its lines, from the top down. A value above zero always shows."""
    top = max(values) or 1
    levels = [math.ceil(value / top * height * 8) for value in values]
    return [
        toned("".join(_EIGHTHS[min(max(level - floor * 8, 0), 8)] for level in levels), "accent")
        for floor in reversed(range(height))
    ]


def sparkline(values: Sequence[float | None], tone: str, cells: int = 1) -> Text:
    """From zero to the largest value, with a dot where there is none. Wide columns stand apart."""
    top = max(filter(None, values), default=1)
    gap = " " if cells > 1 else ""

    def column(value: float | None) -> Text:
        if value is None:
            return toned("·".ljust(cells), "faint")
        # Short of the full height, so that one line stands apart from the next.
        return toned(_EIGHTHS[max(round(value / top * 6), 1)] * (cells - len(gap)) + gap, tone)

    return line_of(*map(column, values))


def axis(labels: Iterable[tuple[int, str]], width: int) -> Text:
    """Labels at their cells, in order. One that would touch its neighbour or the edge is left out."""
    text = ""
    for cell, label in labels:
        if cell >= len(text) + bool(text) and cell + len(label) <= width:
            text = text.ljust(cell) + label
    return dim(text)
