"""Bars and charts, one character to a cell."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby

from ops_console.tui.drawing.lines import Fragment, Line

_EIGHTHS = " ▁▂▃▄▅▆▇█"
MAX_SLOTS = 12


def bar(share: float, width: int, tone: str) -> Line:
    full = min(max(math.ceil(share * width), 0), width)
    return [Fragment("━" * full, tone), Fragment("─" * (width - full), "faint")]


def slots(taken: int, cap: int) -> Line:
    """Nothing for a cap too large to count at a glance."""
    if max(taken, cap) > MAX_SLOTS:
        return []
    over = max(taken - cap, 0)
    return [
        Fragment("■" * (taken - over), "accent"),
        Fragment("□" * (cap - taken), "dim"),
        Fragment("+" * over, "bad"),
    ]


def merged(cells: Iterable[Fragment]) -> Line:
    """Neighbours of one tone as one span, which is cheaper to paint."""
    by_tone = groupby(cells, key=lambda cell: cell.tone)
    return [Fragment("".join(cell.text for cell in group), tone) for tone, group in by_tone]


def column_chart(values: Sequence[float], height: int, tones: Sequence[str], top: float = 0) -> list[Line]:
    """From the top line down. A value above zero always shows."""
    top = top or max(values, default=0) or 1
    levels = [min(math.ceil(value / top * height * 8), height * 8) for value in values]
    return [
        merged(_part(level - floor * 8, tone) for level, tone in zip(levels, tones, strict=True))
        for floor in reversed(range(height))
    ]


def _part(eighths: int, tone: str) -> Fragment:
    return Fragment(_EIGHTHS[min(max(eighths, 0), 8)], tone)


def axis(labels: Iterable[tuple[int, str]], width: int) -> Line:
    """Labels at their cells, in order. One that would touch its neighbour or the edge is left out."""
    text = ""
    for cell, label in labels:
        if cell >= len(text) + bool(text) and cell + len(label) <= width:
            text = text.ljust(cell) + label
    return [Fragment(text, "dim")]
