"""The bars above and below the page: the header, the prompt and the hints."""

import asyncio
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.suggester import SuggestFromList
from textual.widgets import Input, Label

from ops_console.tui.commands.command import Command
from ops_console.tui.commands.navigation import BACK, HELP, QUIT
from ops_console.tui.commands.registry import hinted
from ops_console.tui.drawing.lines import dim, fit, joined, line_of, spread, toned, wrapped
from ops_console.tui.pages.header import Banner
from ops_console.tui.state import ConsoleState
from ops_console.tui.widgets.canvas import Canvas, clickable

_BANNER_LINES = 2


class _TabForm(NamedTuple):
    key: str
    badge: str
    no_badge: str = " "
    gap: str = ""


# The roomiest that fits is used.
_TAB_FORMS = (_TabForm(" {} ", " ({:,}) ", gap=" "), _TabForm(" {} ", "! "), _TabForm(" {}:", "!", ""))


class HeaderBar(Canvas):
    """The night's facts, the tabs of the views, and the banner if there is one."""

    def show(self, state: ConsoleState, width: int) -> None:
        lines = [_tabs(state, width), *(_banner(state.header.banner, width) if state.header.banner else ())]
        headline = self.painter("raised").paint(_headline(state, width), width)
        self.set_lines([headline, *(self.painter().paint(line, width) for line in lines)])
        self.styles.height = len(self.lines)


def _headline(state: ConsoleState, width: int) -> Text:
    facts, mode = joined(state.header.facts), toned(" read-only " if state.read_only else "", "warn")
    name = " ☾ ops-console  "
    if len(name) + facts.cell_len + len(mode) >= width:
        name = " ☾ "
    return spread(line_of(toned(name, "accent bold"), facts), mode, width)


def _tabs(state: ConsoleState, width: int) -> Text:
    forms = (_tabs_in(form, state) for form in _TAB_FORMS)
    line = next((each for each in forms if each.cell_len <= width), None) or _tabs_in(_TAB_FORMS[-1], state)
    titles = [clickable(toned(page.title, "accent"), "escape") for page in state.opened]
    path, room = joined(titles, " › "), width - line.cell_len - 1
    if room > 12:
        line.append(fit(path if path.cell_len <= room else titles[-1], room, right=True))
    return line


def _tabs_in(form: _TabForm, state: ConsoleState) -> Text:
    line = Text()
    for number, name in enumerate(state.views, 1):
        waiting = state.header.badges.get(name, 0)
        key, badge = form.key.format(number), form.badge.format(waiting) if waiting else form.no_badge
        if name == state.view:
            tab = toned(key + name + badge, "accent bold reverse")
        else:
            tab = line_of(dim(key), name, toned(badge, "bad bold"))
        line.append(clickable(tab, str(number))).append(form.gap)
    return line


def _banner(banner: Banner, width: int) -> Iterator[Text]:
    for number, part in enumerate(wrapped(banner.text, width - 4)[:_BANNER_LINES]):
        yield toned(fit(("   " if number else " ! ") + part, width).plain, f"{banner.tone} bold reverse")


class HintBar(Canvas):
    """The keys that apply to the selected row, as many as fit."""

    def show(self, state: ConsoleState, width: int) -> None:
        always = [BACK, HELP] if state.opened else [HELP, QUIT]
        start, end = Text(), line_of(*map(_hint, always))
        for hint in map(_hint, hinted(state)):
            if len(start) + len(hint) + len(end) <= width:
                start.append(hint)
        self.set_lines([self.painter("raised").paint(spread(start, end, width), width)])


@cache
def _hint(command: Command) -> Text:
    hint = line_of(toned(f" {command.shown_keys[0]}", "accent bold"), dim(f" {command.name} "))
    return clickable(hint, command.keys[0])


class PromptBar(Horizontal):
    """The line on which a filter (`/`) or a place to go to (`:`) is typed."""

    def __init__(self) -> None:
        super().__init__()
        self.prefix = ""  # Empty while it is closed.
        self.input = Input(compact=True, select_on_focus=False, max_length=200)

    def compose(self) -> ComposeResult:
        yield Label()
        yield self.input

    def open(self, prefix: str, text: str, placeholder: str, suggestions: Iterable[str] = ()) -> None:
        self.prefix, self.display = prefix, True
        self.query_one(Label).update(prefix)
        with self.input.prevent(Input.Changed):
            self.input.value = text
        self.input.placeholder, self.input.cursor_position = placeholder, len(text)
        self.input.suggester = SuggestFromList(suggestions, case_sensitive=False)
        self.screen.set_focus(self.input)

    def close(self) -> None:
        self.prefix, self.display = "", False
        self.screen.set_focus(None)

    async def typed(self) -> str:
        """The text, once the keys that are still on their way to the input have arrived."""
        arrived = asyncio.Event()
        self.input.call_later(arrived.set)
        await arrived.wait()
        return self.input.value.strip()
