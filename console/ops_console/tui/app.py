"""The Textual application: it keeps the current page read and shown, and runs the command for each key."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from functools import partial

from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.command import CommandPalette
from textual.notifications import SeverityLevel
from textual.widgets import Input

from ops_bus.home import Home
from ops_console.kernel import Row
from ops_console.store.errors import NotFound
from ops_console.text import strip_controls
from ops_console.tui.commands.command import Action, CliAction, CursorMove, Navigation, Operation
from ops_console.tui.commands.help import toggle_help
from ops_console.tui.commands.navigation import text_to_copy
from ops_console.tui.commands.registry import KEYS, Offer, allowed_offers, offers
from ops_console.tui.commands.running import EventsBySender, briefing_for, events_for, publish, run_cli
from ops_console.tui.drawing.themes import DARK, LIGHT, remember_theme, remembered_theme, themes
from ops_console.tui.layout.table import FRAME_WIDTH
from ops_console.tui.pages.directory import PLACES, find_place
from ops_console.tui.pages.header import Banner, HeaderData, read_header
from ops_console.tui.pages.parts import text_page
from ops_console.tui.reading.reader import UNREADABLE, PageReader
from ops_console.tui.state import ConsoleState
from ops_console.tui.widgets.bars import HeaderBar, HintBar, PromptBar
from ops_console.tui.widgets.canvas import Canvas
from ops_console.tui.widgets.dialog import Dialog
from ops_console.tui.widgets.palette import palette_of
from ops_console.tui.widgets.panels import PageWidget, PanelWidget

_TOAST_LIMIT = 600


class ConsoleApp(App[None]):
    """The console over one home."""

    TITLE = "ops-console"
    CSS_PATH = "console.tcss"
    AUTO_FOCUS = None
    # With priority, each key is dealt with before the next is looked at, however fast they are typed.
    BINDINGS = [Binding(key, f"press({key!r})", show=False, priority=True) for key in KEYS]

    def __init__(
        self, home: Home, *, read_only: bool = False, clock: Callable[[], float] = time.time
    ) -> None:
        super().__init__()
        self.home = home
        self.state = ConsoleState(read_only=read_only)
        self.reader = PageReader(home, clock)
        self._publishing = asyncio.Lock()
        self._header, self._page_widget = HeaderBar(), PageWidget()
        self._prompt, self._hints = PromptBar(), HintBar()
        for theme in themes(self.console.color_system):
            self.register_theme(theme)
        self.theme = remembered_theme(home)

    def compose(self) -> ComposeResult:
        yield from (self._header, self._page_widget, self._prompt, self._hints)

    # Reading and showing

    async def on_ready(self) -> None:
        await self.read()
        self.run_worker(self._follow())
        self.call_after_refresh(lambda: self.run_worker(self.reader.listen()))

    def on_unmount(self) -> None:
        self.workers.cancel_all()  # Under `run_test` they still run, and would use a closed reader.
        self.reader.close()

    def on_resize(self) -> None:
        if self.state.page.panels:
            self.call_later(self.read)

    async def _follow(self) -> None:
        while True:
            await self.reader.until_due(self.state.runs_in_view)
            await self.read()

    async def read(self, *, afresh: bool = False) -> None:
        """Reads the current page from the record and shows it. With `afresh`, nothing cached is trusted."""
        if afresh:
            self.reader.expire_cache()
        page, size = self.state.page, (self.size.width - FRAME_WIDTH, self.size.height)
        try:
            self.state.header, page.data = await self.reader.read(
                lambda context: (read_header(context), page.read(context)), size
            )
        except UNREADABLE as error:
            self.state.header = HeaderData(banner=Banner(f"Cannot read the record: {error}", "bad"))
        if page is self.state.page:
            self._show()

    def _show(self) -> None:
        self._header.show(self.state, self.size.width)
        self.state.lay_out(self.size.with_height(self.size.height - len(self._header.lines) - 1))
        self._page_widget.show(self.state.cursors, self.state.out_of_sight)
        self._show_hints()

    def _show_hints(self) -> None:
        self._hints.display = not self._prompt.prefix
        self._hints.show(self.state, self.size.width)

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        timeout = 3 if severity == "information" else 8
        self.notify(strip_controls(text[:_TOAST_LIMIT]), severity=severity, timeout=timeout, markup=False)

    # Keys and the mouse

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action != "press":
            return True
        is_typing = self._prompt.prefix and parameters[0] not in ("enter", "escape", "tab", "ctrl+c")
        return len(self.screen_stack) == 1 and not is_typing

    async def action_press(self, key: str) -> None:
        if self._prompt.prefix:
            await self._end_prompt(accepted=key in ("enter", "tab"))
        elif offer := next((each for each in offers(self.state) if key in each.command.keys), None):
            await self._run_command(offer)

    @on(Canvas.KeyClicked)
    async def _press_clicked_key(self, message: Canvas.KeyClicked) -> None:
        await self.action_press(message.key)

    @on(PanelWidget.MouseUsed)
    async def _follow_mouse(self, message: PanelWidget.MouseUsed) -> None:
        if self._prompt.prefix:
            await self._end_prompt(accepted=self._prompt.prefix == "/")
        self.state.page.focus = message.panel
        self._show()
        if message.opens:
            await self.action_press("enter")
        elif self.state.cursor and (self.state.cursor.load_more_at_end() or message.reorders):
            await self.read()

    # Commands

    async def _run_command(self, offer: Offer) -> None:
        command, cursor = offer.command, self.state.cursor
        if self.state.read_only and command.writes:
            self.tell(f"This console is read-only: cannot {command.name}.", "warning")
        elif isinstance(command, Operation):
            if command.asks or command.warning or (cursor and cursor.marked):
                await self._ask(command, offer.rows)
            else:
                self._start(command, offer.rows, ())
        elif isinstance(command, Navigation):
            if isinstance(command.change, str):
                await self.run_action(command.change)
            else:
                command.change(self.state)
            await self.read()
        elif isinstance(command, CursorMove) and cursor:
            self.state.page.focus = cursor.panel.name
            command.move(cursor)
            self._page_widget.redraw_focused()
            self._show_hints()
            if cursor.load_more_at_end():
                await self.read()

    async def _ask(self, operation: Operation, rows: list[Row]) -> None:
        try:
            briefing = await self.reader.read(partial(briefing_for, operation, rows), self.size)
        except UNREADABLE as error:
            self.tell(f"Cannot read the record: {error}", "error")
            return
        if briefing.refusal:
            self.tell(f"Refused: {briefing.refusal}", "error")
        else:
            await self.push_screen(Dialog(operation, briefing, partial(self._start, operation)))

    def _start(self, operation: Operation, rows: Sequence[Row], answers: Sequence[str]) -> None:
        """Raises ValueError for a bad answer."""
        if isinstance(operation, CliAction):
            self._run_cli(operation, answers)
        elif isinstance(operation, Action):
            self._publish(operation, events_for(self.home, operation, rows, answers))
            if operation.reach == "last":
                self.state.undoable.pop()
            elif operation.undo and list(rows) not in self.state.undoable[-1:]:
                self.state.undoable.append(list(rows))
            if self.state.cursor:
                self.state.cursor.state.marked = set()

    @work
    async def _publish(self, action: Action, events: EventsBySender) -> None:
        async with self._publishing:  # An undo must not overtake what it undoes.
            self.tell(*await publish(self.home, action, events))
        await self.read(afresh=True)

    @work
    async def _run_cli(self, action: CliAction, answers: Sequence[str]) -> None:
        arguments, asked_on = [*action.arguments, *map(os.path.expanduser, answers)], self.state.page
        title = " ".join(["ops-console", *(each for each in arguments if each != "--")])
        self.tell(f"Running {title}")
        output, status = await run_cli(self.home, arguments, columns=self.size.width - FRAME_WIDTH - 1)
        self.clear_notifications()
        is_short = len(output.splitlines()) <= 3
        if is_short or self.state.page is not asked_on:  # A page must not open under the operator's fingers.
            self.tell(output or f"{title}: done", "error" if status else "information")
        else:
            self.state.open(text_page(action.name, f"{title} (exit status {status})", output))
        await self.read(afresh=True)

    def action_help(self) -> None:
        toggle_help(self.state)

    def action_command_palette(self) -> None:
        if not isinstance(self.screen, CommandPalette):
            self.push_screen(palette_of(allowed_offers(self.state), self._run_command))

    def action_copy(self, as_json: bool) -> None:
        if self.state.cursor:
            text, amount = text_to_copy(self.state, self.state.cursor, as_json=as_json)
            self.copy_to_clipboard(strip_controls(text))
            self.tell(f"Copied {amount}")

    def action_swap_theme(self) -> None:
        self.theme = LIGHT if self.theme == DARK else DARK
        remember_theme(self.home, self.theme)

    # The prompt

    def action_go_to(self, typed: str = "") -> None:
        self._prompt.open(":", typed, "a view, date, agent or id; `runs failed` also filters", PLACES)

    def action_filter(self) -> None:
        if cursor := self.state.cursor:
            self.state.page.focus = cursor.panel.name
            hint = "text to find" if self.state.is_in_document else "words to look for; !word leaves out"
            self._prompt.open("/", cursor.state.filter, hint)

    @on(Input.Changed, "PromptBar Input")
    def _filter_as_typed(self) -> None:
        if self._prompt.prefix == "/":
            self.state.set_filter(self._prompt.input.value)
            self._read_without_holding_up_keys()

    @work(group="filter", exclusive=True)
    async def _read_without_holding_up_keys(self) -> None:
        await self.read()

    async def _end_prompt(self, *, accepted: bool) -> None:
        prefix, text = self._prompt.prefix, await self._prompt.typed() if accepted else ""
        self._prompt.close()
        if prefix == "/":
            self.state.set_filter(text)
        elif text in ("q", "q!", "quit"):
            self.exit()
        elif text:
            try:
                self.state.open(await self.reader.read(partial(find_place, text), self.size))
            except (NotFound, *UNREADABLE) as error:
                self.tell(str(error), "error")
        await self.read()
