"""Shortens a notice until its service takes it, with the least telling parts going first."""

import re
from bisect import bisect_left
from collections.abc import Callable

Fits = Callable[[str, str], bool]  # Of a title and a body.

_NARROWEST = 100  # Characters of a line. Below that, fewer lines say more than shorter ones.
_WIDEST = 1000
_DOTS = "..."  # One character outside ASCII more than halves the room in a text message.
_CITATION = re.compile(r"(.*)( \[[a-z]-\w+\].*)")  # A row's id, with the link that may follow it.


def cut_to_fit(title: str, body: str, fits: Fits) -> tuple[str, str]:
    """Long lines are shortened, then details are left out, then headings, and last the end of the title."""
    if fits(title, body):
        return title, body
    lines = [line for line in body.splitlines() if line.strip()]
    bare = _body(lines, _NARROWEST, 0)
    title = _shortened(title, _most(len(title), lambda width: fits(_shortened(title, width), bare)))
    if fits(title, body):
        return title, body
    count = _most(len(lines), lambda count: fits(title, _body(lines, _NARROWEST, count)))
    spare = _most(_WIDEST, lambda spare: fits(title, _body(lines, _NARROWEST + spare, count)))
    return title, _body(lines, _NARROWEST + spare, count)


def _most(limit: int, is_allowed: Callable[[int], bool]) -> int:
    return bisect_left(range(1, limit + 1), True, key=lambda number: not is_allowed(number))


def _body(lines: list[str], width: int, count: int) -> str:
    by_worth = sorted(range(len(lines)), key=lambda place: _is_detail(lines[place]))
    kept = [_line(lines[place], width) for place in sorted(by_worth[:count])]
    left_out = f": {len(lines) - count:,} of {len(lines):,} lines left out" if 0 < count < len(lines) else ""
    return "\n".join([*kept, f"Cut short{left_out}."])


def _is_detail(line: str) -> bool:
    """The other lines are a report's headings and a notice's remarks, which hold the counts."""
    return line.startswith(" ") or _CITATION.match(line) is not None


def _line(line: str, width: int) -> str:
    if cited := _CITATION.match(line):
        return _shortened(cited[1], width) + _shortened(cited[2], 2 * width)
    return _shortened(line, width)


def _shortened(text: str, width: int) -> str:
    """Half of a number or of an address would mislead, so either goes whole."""
    if len(text) <= width:
        return text
    end = max(width - len(_DOTS), 0)
    whole = (each for each in re.finditer(r"\w+://\S+|\d[\d,.]*", text) if each.start() < end < each.end())
    return text[: next((each.start() for each in whole), end)].rstrip() + _DOTS
