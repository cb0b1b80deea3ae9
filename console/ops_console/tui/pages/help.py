"""The keys, with those for the selected row first."""

from collections.abc import Iterable, Iterator, Sequence

from ops_console.tui.commands.command import Command, Deed, Move, Step
from ops_console.tui.drawing.ink import Line, Span, dim
from ops_console.tui.drawing.signs import MEANINGS, in_words
from ops_console.tui.page import Bands, Page
from ops_console.tui.panels import prose
from ops_console.tui.reading import Reading

_TWO_COLUMNS = 125
_ANYWHERE = "Anywhere"


def help_page(commands: Sequence[Command], for_selection: Sequence[Command]) -> Page:
    acting = [*_section("For the selection", for_selection)]
    moving = [
        *_section("Getting about", (each for each in commands if isinstance(each, Move))),
        *_section("In a panel", (each for each in commands if isinstance(each, Step))),
        [Span("Signs", "bold")],
        *([Span(f"  {sign.glyph:<16}", sign.tone), Span(meaning)] for sign, meaning in MEANINGS.items()),
        [],
    ]
    groups: dict[str, list[Command]] = {}
    # What has a key first, so that the palette's long list ends the page.
    for command in sorted(commands, key=lambda each: (_group_of(each) == _ANYWHERE, not each.keys)):
        if not isinstance(command, Move | Step):
            groups.setdefault(_group_of(command), []).append(command)
    others = [line for title, group in groups.items() for line in _section(title, group)]

    def draw(reading: Reading) -> Bands:
        if reading.width >= _TWO_COLUMNS:
            return [[prose("Acting", acting + others), prose("Moving", moving)]]
        return [[prose("Keys", acting + moving + others)]]

    return Page("Help", draw)


def _group_of(command: Command) -> str:
    if isinstance(command, Deed) and command.on:
        return in_words(getattr(command.on[0], "table", "finding")).capitalize() + "s"
    return _ANYWHERE


def _section(title: str, commands: Iterable[Command]) -> Iterator[Line]:
    if lines := [_entry(command) for command in commands]:
        yield from ([Span(title, "bold")], *lines, [])


def _entry(command: Command) -> Line:
    keys = " ".join(command.shown_keys)
    return [Span(f"  {keys:<16}", "accent bold") if keys else dim(f"  {'(palette)':<16}"), Span(command.help)]
