"""The keys, with those for the selected row first."""

from collections.abc import Iterable, Iterator, Sequence

from ops_console.tui.commands.command import Action, Command, CursorMove, Navigation
from ops_console.tui.drawing.lines import Fragment, Line, dim
from ops_console.tui.drawing.signs import MEANINGS, in_words
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import prose
from ops_console.tui.reading.context import PageContext

_TWO_COLUMNS = 125
_ANYWHERE = "Anywhere"


def help_page(commands: Sequence[Command], for_selection: Sequence[Command]) -> Page:
    acting = [*_section("For the selection", for_selection)]
    moving = [
        *_section("Getting about", (each for each in commands if isinstance(each, Navigation))),
        *_section("In a panel", (each for each in commands if isinstance(each, CursorMove))),
        [Fragment("Signs", "bold")],
        *(
            [Fragment(f"  {sign.glyph:<16}", sign.tone), Fragment(meaning)]
            for sign, meaning in MEANINGS.items()
        ),
        [],
    ]
    groups: dict[str, list[Command]] = {}
    # What has a key first, so that the palette's long list ends the page.
    for command in sorted(commands, key=lambda each: (_group_of(each) == _ANYWHERE, not each.keys)):
        if not isinstance(command, Navigation | CursorMove):
            groups.setdefault(_group_of(command), []).append(command)
    others = [line for title, group in groups.items() for line in _section(title, group)]

    def draw(context: PageContext) -> Bands:
        if context.width >= _TWO_COLUMNS:
            return [[prose("Acting", acting + others), prose("Moving", moving)]]
        return [[prose("Keys", acting + moving + others)]]

    return Page("Help", draw)


def _group_of(command: Command) -> str:
    if isinstance(command, Action) and command.on:
        return in_words(getattr(command.on[0], "table", "finding")).capitalize() + "s"
    return _ANYWHERE


def _section(title: str, commands: Iterable[Command]) -> Iterator[Line]:
    if lines := [_entry(command) for command in commands]:
        yield from ([Fragment(title, "bold")], *lines, [])


def _entry(command: Command) -> Line:
    keys = " ".join(command.shown_keys)
    return [
        Fragment(f"  {keys:<16}", "accent bold") if keys else dim(f"  {'(palette)':<16}"),
        Fragment(command.help),
    ]
