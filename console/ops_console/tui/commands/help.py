"""The help page: every key, with those for the selected row first."""

from collections import defaultdict
from collections.abc import Iterable

from rich.text import Text, TextType

from ops_console.tui.commands.command import Action, Command, CursorMove, Navigation, Operation
from ops_console.tui.commands.registry import COMMANDS, allowed_offers
from ops_console.tui.drawing.lines import dim, line_of, toned
from ops_console.tui.drawing.signs import SIGNS, in_words
from ops_console.tui.layout.page import Bands, Page
from ops_console.tui.layout.panel import prose
from ops_console.tui.reading.context import PageContext
from ops_console.tui.state import ConsoleState

_TWO_COLUMNS = 125
_ANYWHERE = "Anywhere"


def toggle_help(state: ConsoleState) -> None:
    if state.page.title == "Help":
        state.back()
    else:
        state.open(_help_page([offer.command for offer in allowed_offers(state) if offer.rows]))


def _help_page(for_selection: list[Command]) -> Page:
    acting = _section("For the selection", map(_entry, for_selection))
    signs = (line_of(toned(f"  {sign.glyph:<16}", sign.tone), sign.meaning) for sign in SIGNS)
    moving = [
        *_section("Getting about", (_entry(each) for each in COMMANDS if isinstance(each, Navigation))),
        *_section("In a panel", (_entry(each) for each in COMMANDS if isinstance(each, CursorMove))),
        *_section("Signs", signs),
    ]
    groups = defaultdict(list)
    # What has a key first, so that the palette's long list ends the page.
    for command in sorted(COMMANDS, key=lambda each: (_group_of(each) == _ANYWHERE, not each.keys)):
        if isinstance(command, Operation):
            groups[_group_of(command)].append(_entry(command))
    others = [line for title, entries in groups.items() for line in _section(title, entries)]

    def draw(context: PageContext) -> Bands:
        if context.width >= _TWO_COLUMNS:
            return [[prose("Acting", acting + others), prose("Moving", moving)]]
        return [[prose("Keys", acting + moving + others)]]

    return Page("Help", draw)


def _group_of(command: Command) -> str:
    if isinstance(command, Action) and command.on:
        return in_words(getattr(command.on[0], "table", "finding")).capitalize() + "s"
    return _ANYWHERE


def _section(title: str, entries: Iterable[Text]) -> list[TextType]:
    lines = list(entries)
    return [toned(title, "bold"), *lines, ""] if lines else []


def _entry(command: Command) -> Text:
    keys = " ".join(command.shown_keys)
    return line_of(
        toned(f"  {keys:<16}", "accent bold") if keys else dim(f"  {'(palette)':<16}"), command.help
    )
