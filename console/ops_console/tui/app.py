"""The frame: it keeps the current page read and shown, and hands keys to the registry."""

import time
from collections.abc import Callable
from functools import partial
from inspect import isawaitable

from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.notifications import SeverityLevel
from textual.widgets import Input

from ops_bus.home import Home
from ops_console.store.errors import NotFound
from ops_console.text import strip_controls
from ops_console.tui.commands.command import Action, CliAction, CursorMove, Navigation
from ops_console.tui.commands.help import help_page
from ops_console.tui.commands.navigation import BACK, HELP, QUIT
from ops_console.tui.commands.registry import COMMANDS, KEYS, Offer, allowed_offers, hinted, offers, writes
from ops_console.tui.commands.running import begin_action, begin_cli_action
from ops_console.tui.drawing.lines import Fragment
from ops_console.tui.drawing.themes import remembered_theme, themes
from ops_console.tui.layout.cursor import Cursor
from ops_console.tui.layout.page import FRAME_WIDTH, Page
from ops_console.tui.layout.panel import link_of
from ops_console.tui.pages.directory import PLACES, destination, views
from ops_console.tui.pages.header import HeaderData, read_header
from ops_console.tui.reading.reader import UNREADABLE, PageReader
from ops_console.tui.state import Trail
from ops_console.tui.widgets import bars
from ops_console.tui.widgets.canvas import Canvas
from ops_console.tui.widgets.palette import CommandProvider
from ops_console.tui.widgets.panels import PageWidget, PanelWidget
from ops_console.tui.widgets.prompt import PromptBar

_TOAST_LIMIT = 600


class ConsoleApp(App[None]):
    TITLE = "ops-console"
    CSS_PATH = "console.tcss"
    AUTO_FOCUS = None
    COMMANDS = {CommandProvider}
    # With priority, each key is dealt with before the next is looked at, however fast they are typed.
    BINDINGS = [Binding(key, f"press({key!r})", show=False, priority=True) for key in KEYS]

    def __init__(
        self, home: Home, *, read_only: bool = False, clock: Callable[[], float] = time.time
    ) -> None:
        super().__init__()
        self.home = home
        self.read_only = read_only
        self.reader = PageReader(home, clock)
        self.trail: Trail = Trail(views())
        self.status: HeaderData = HeaderData()
        self.board, self.prompt = PageWidget(), PromptBar()
        self._masthead, self._hints = Canvas(id="masthead"), Canvas(id="hints")
        for theme in themes(self.console.color_system):
            self.register_theme(theme)
        self.theme = remembered_theme(home)

    @property
    def page(self) -> Page:
        return self.trail.page

    @property
    def cursor(self) -> Cursor | None:
        return self.board.current.cursor if self.board.current else None

    def compose(self) -> ComposeResult:
        yield from (self._masthead, self.board, self.prompt, self._hints)

    async def on_ready(self) -> None:
        await self.read()
        self.run_worker(self._follow())
        self.call_after_refresh(lambda: self.run_worker(self.reader.listen()))

    def on_unmount(self) -> None:
        self.workers.cancel_all()  # Under `run_test` they still run, and would read from a closed feed.
        self.reader.close()

    async def _follow(self) -> None:
        while True:
            await self.reader.until_due(self._runs_in_view)
            await self.read()

    def _runs_in_view(self) -> set[str]:
        rows = [self.page.spread.subject, *map(link_of, self.board.items_in_view)]
        return {getattr(row, "run", row.id) for row in rows if row}

    async def read(self, *, afresh: bool = False) -> None:
        if afresh:
            self.reader.forget()
        page, size = self.page, (self.size.width - FRAME_WIDTH, self.size.height)
        try:
            self.status, page.spread = await self.reader.read(
                lambda now: (read_header(now), page.read(now)), size
            )
        except UNREADABLE as error:
            self.status = HeaderData(banner=Fragment(f"Cannot read the record: {error}", "bad"))
        if page is self.page:
            self.show()

    def show(self) -> None:
        lines = bars.masthead(self.status, self.trail, self.size.width, read_only=self.read_only)
        self._masthead.styles.height = len(lines)
        self._masthead.paint(lines)
        self.board.show(self.page, self.size.with_height(self.size.height - len(lines) - 1))
        self._show_hints()

    def _show_hints(self) -> None:
        always = [BACK, HELP] if self.trail.opened else [HELP, QUIT]
        self._hints.display = not self.prompt.sign
        self._hints.paint([bars.hints(hinted(allowed_offers(self)), always, self.size.width)])

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        timeout = 3 if severity == "information" else 8
        self.notify(strip_controls(text[:_TOAST_LIMIT]), severity=severity, timeout=timeout, markup=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "press":
            return True
        is_typing = self.prompt.sign and parameters[0] not in ("enter", "escape", "tab", "ctrl+c")
        return len(self.screen_stack) == 1 and not is_typing

    async def action_press(self, key: str) -> None:
        if self.prompt.sign:
            await self._end_prompt(accepted=key in ("enter", "tab"))
        elif offer := next((each for each in offers(self) if key in each.command.keys), None):
            await self.obey(offer)

    async def obey(self, offer: Offer) -> None:
        command = offer.command
        if self.read_only and writes(command):
            self.tell(f"This console is read-only: cannot {command.name}.", "warning")
        elif isinstance(command, Action):
            await begin_action(self, command, offer.rows)
        elif isinstance(command, CliAction):
            await begin_cli_action(self, command)
        elif isinstance(command, Navigation):
            if isawaitable(made := command.make(self)):
                await made
            await self.read()
        elif isinstance(command, CursorMove) and (listing := self.board.current):
            self.page.focus = listing.cursor.sheet.panel.name
            command.take(listing.cursor)
            listing.redraw()
            self._show_hints()
            if listing.cursor.widen_at_end():
                await self.read()

    def open_help(self) -> None:
        if self.page.title == "Help":
            self.trail.back()
        else:
            self.trail.open(help_page(COMMANDS, [each.command for each in allowed_offers(self) if each.rows]))

    def ask(self, sign: str) -> None:
        if sign == ":":
            self.prompt.open(sign, "", "a view, a date or an id; `runs failed` also filters", PLACES)
        elif cursor := self.cursor:
            self.page.focus = cursor.sheet.panel.name
            self.prompt.open(sign, cursor.outlook.filter, "words to look for; !word leaves out")

    @on(Input.Changed, "PromptBar Input")
    def _filter_as_typed(self) -> None:
        if self.prompt.sign == "/":
            self._filter(self.prompt.input.value)
            self._read_without_holding_up_keys()

    @work(group="filter", exclusive=True)
    async def _read_without_holding_up_keys(self) -> None:
        await self.read()

    def _filter(self, text: str) -> None:
        self.page.panel_states[self.page.focus].filter = text

    async def _end_prompt(self, *, accepted: bool) -> None:
        sign, text = self.prompt.sign, await self.prompt.typed() if accepted else ""
        self.prompt.close()
        if sign == "/":
            self._filter(text)
        elif text in ("q", "q!", "quit"):
            self.exit()
        elif text:
            try:
                go = await self.reader.read(partial(destination, text), self.size)
                go(self.trail)
            except (NotFound, *UNREADABLE) as error:
                self.tell(str(error), "error")
        await self.read()

    @on(Canvas.Pressed)
    async def _press_clicked_key(self, message: Canvas.Pressed) -> None:
        await self.action_press(message.key)

    @on(PanelWidget.Touched)
    async def _follow_mouse(self, message: PanelWidget.Touched) -> None:
        if self.prompt.sign:
            await self._end_prompt(accepted=self.prompt.sign == "/")
        self.page.focus = message.panel
        self.show()
        if message.opens:
            await self.action_press("enter")
        elif self.cursor and (self.cursor.widen_at_end() or message.reorders):
            await self.read()

    async def on_resize(self) -> None:
        if self.page.sheets:
            self.call_later(self.read)
