"""The lines above and below the page."""

from collections.abc import Sequence

from ops_console.tui.commands.command import Command
from ops_console.tui.drawing.lines import Fragment, Line, dim, fit, joined, line_of, spread, width_of, wrapped
from ops_console.tui.pages.header import HeaderData
from ops_console.tui.state import Trail

_ROOMY = 100
_BANNER_LINES = 2


def masthead(status: HeaderData, trail: Trail, width: int, *, read_only: bool) -> list[Line]:
    lines = [_headline(status, width, read_only), _tabs(status, trail, width)]
    if status.banner:
        text, tone, _ = status.banner
        for number, part in enumerate(wrapped(text, width - 4)[:_BANNER_LINES]):
            lines.append(_toned(fit(("   " if number else " ! ") + part, width), f"{tone} bold reverse"))
    return lines


def _toned(line: Line, tone: str) -> Line:
    return [span._replace(tone=f"{tone} {span.tone}") for span in line]


def _headline(status: HeaderData, width: int, read_only: bool) -> Line:
    facts, mode = joined(status.facts), [Fragment(" read-only ", "warn")] * read_only
    name = " ☾ ops-console  "
    if len(name) + width_of(facts + mode) >= width:
        name = " ☾ "
    return _toned(spread(line_of(Fragment(name, "accent bold"), facts), mode, width), "on-raised")


def _tabs(status: HeaderData, trail: Trail, width: int) -> Line:
    line: Line = []
    for number, name in enumerate(trail.views, 1):
        key, is_open = str(number), name == trail.view
        waiting = status.badges.get(name, 0)
        badge = "" if not waiting else f" ({waiting:,})" if width >= _ROOMY else "!"
        if is_open:
            line += [Fragment(f" {key} {name}{badge} ", "accent bold reverse", key)]
        else:
            line += [
                Fragment(f" {key} ", "dim", key),
                Fragment(name, "", key),
                Fragment(f"{badge} ", "bad bold", key),
            ]
        line += [Fragment(" " * (width >= _ROOMY))]
    crumbs = joined([Fragment(page.title, "accent", "escape") for page in trail.opened], " › ")
    room = width - width_of(line) - 1
    return (
        line + fit(crumbs if width_of(crumbs) <= room else crumbs[-1:], room, right=True)
        if room > 12
        else line
    )


def hints(commands: Sequence[Command], always: Sequence[Command], width: int) -> Line:
    """As many of `commands` as fit beside those that are `always` shown."""
    end = [span for command in always for span in _hint(command)]
    line: Line = []
    for command in commands:
        if width_of(line + _hint(command) + end) <= width:
            line += _hint(command)
    return _toned(spread(line, end, width), "on-raised")


def _hint(command: Command) -> Line:
    key = command.keys[0]
    return [Fragment(f" {command.shown_key}", "accent bold", key), dim(f" {command.name} ")._replace(key=key)]
