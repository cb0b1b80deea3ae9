"""The commands that move between pages, panels and rows, and the others that change only the console."""

import sys
from collections.abc import Callable
from functools import partial

import msgspec

from ops_bus.formatting import counted
from ops_console.queries.nights import NightSpan
from ops_console.rules.runs.rows import Run
from ops_console.tui.commands.command import CursorMove, Navigation
from ops_console.tui.drawing.lines import line_of
from ops_console.tui.layout.cursor import Cursor
from ops_console.tui.layout.document import Document
from ops_console.tui.layout.panel import link_of
from ops_console.tui.pages.directory import page_for, views
from ops_console.tui.pages.nights import NightPage, last_report, night_after, night_before, tonight
from ops_console.tui.pages.output import output_page
from ops_console.tui.reading.context import PageContext
from ops_console.tui.state import ConsoleState

_MOST_COPIED = 70_000  # Characters. Terminals drop a longer request whole.


def _open(state: ConsoleState) -> None:
    if state.cursor and (page := page_for(state.cursor.item)):
        state.open(page)


def _can_open(state: ConsoleState) -> bool:
    item = state.cursor.item if state.cursor else None
    return page_for(item) is not None and (link_of(item) or item) != state.page.data.subject


def _selected_run(state: ConsoleState) -> str:
    """The id of the run that the selected line is about, or else the page."""
    item = state.cursor.item if state.cursor else None
    rows = [link_of(item), *getattr(item, "covers", ()), state.page.data.subject]
    return next(
        filter(None, (row.id if isinstance(row, Run) else getattr(row, "run", "") for row in rows)), ""
    )


def _is_finding_text(state: ConsoleState) -> bool:
    return state.is_in_document and bool(state.cursor and state.cursor.state.filter)


def _back(state: ConsoleState) -> None:
    """Undoes one thing at a time: the marks, the filter, the zoom, and then the page."""
    panel = state.cursor.state if state.cursor else None
    if panel and panel.marked:
        panel.marked = set()
    elif panel and panel.filter:
        panel.filter = ""
    elif state.page.zoomed:
        state.page.zoomed = False
    else:
        state.back()


def _next_panel(step: int, state: ConsoleState) -> None:
    names = [data.panel.name for data in state.page.panels]
    if focused := state.page.focused:
        state.page.focus = names[(names.index(focused.panel.name) + step) % len(names)]


def _zoom(state: ConsoleState) -> None:
    state.page.zoomed = not state.page.zoomed


def _is_table(state: ConsoleState) -> bool:
    return state.cursor is not None and len(state.cursor.panel.columns) > 1


def _next_order(state: ConsoleState) -> None:
    if cursor := state.cursor:
        orders = [None, *(shown.number for shown in cursor.columns if shown.column.title)]
        at = orders.index(cursor.state.sort) if cursor.state.sort in orders else 0
        cursor.sort_by(orders[(at + 1) % len(orders)])


def _reverse(state: ConsoleState) -> None:
    if cursor := state.cursor:
        cursor.sort_by(cursor.state.sort or 0, backwards=not cursor.state.backwards)


def _step_night(neighbour: Callable[[PageContext, NightSpan], NightSpan], state: ConsoleState) -> None:
    current: Callable[[PageContext], NightSpan] = tonight
    if isinstance(state.page, NightPage):
        current = state.page.span
        state.back()
    state.open(NightPage(lambda context: neighbour(context, current(context))))


def _is_night_page(state: ConsoleState) -> bool:
    return isinstance(state.page, NightPage)


def text_to_copy(state: ConsoleState, cursor: Cursor, *, as_json: bool) -> tuple[str, str]:
    """The selected rows, or else the panel's text; and how much that is, such as `2 ids`."""
    selected = [*map(link_of, cursor.marked)] or [link_of(cursor.item) or state.page.data.subject]
    if rows := [row for row in selected if row]:
        lines = [msgspec.json.encode(row).decode() if as_json else row.id for row in rows]
        return "\n".join(lines), counted(len(rows), "row" if as_json else "id")
    if isinstance(cursor.items, Document):
        end = cursor.items.text[-_MOST_COPIED:]
        amount = counted(end.count("\n") + 1, "line")
        return end, amount if end == cursor.items.text else f"the last {amount}"
    columns = cursor.panel.columns
    lines = ["  ".join(line_of(each.draw(item)).plain for each in columns) for item in cursor.items]
    return "\n".join(lines), counted(len(lines), "line")


BACK = Navigation(["escape"], "back", "Clear the marks or the filter, or go back", _back)
HELP = Navigation(["?"], "help", "Show the keys", "help")
QUIT = Navigation(["q", "ctrl+c"], "quit", "Quit; the watch goes on", "quit")
_hinted = partial(Navigation, hinted=True)
OUTPUT = _hinted(
    ["o"],
    "output",
    "Read the run's output",
    lambda state: state.open(output_page(_selected_run(state))),
    when=_selected_run,
)
_finding_text = partial(CursorMove, when=_is_finding_text, hinted=True)
FINDING_TEXT = (
    _finding_text(["n"], "next", "In output, the next match", lambda cursor: cursor.find(1)),
    _finding_text(["N"], "previous", "In output, the match before", lambda cursor: cursor.find(-1)),
)

NAVIGATION = (
    _hinted(["enter"], "details", "Open the row", _open, when=_can_open),
    OUTPUT,
    BACK,
    _hinted(
        ["["],
        "earlier",
        "The report and picture of the night before",
        partial(_step_night, night_before),
        when=lambda state: state.is_at_start or _is_night_page(state),
    ),
    _hinted(
        ["]"],
        "later",
        "The night after",
        partial(_step_night, night_after),
        when=_is_night_page,
    ),
    _hinted(
        ["]"],
        "so far",
        "The report of tonight so far",
        lambda state: state.open(NightPage(tonight)),
        when=lambda state: state.is_at_start,
    ),
    Navigation(
        ["N"], "report", "The report of the night just ended", lambda state: state.open(last_report())
    ),
    _hinted(["/"], "find", "In output, find text", "filter", when=lambda state: state.is_in_document),
    _hinted(["/"], "filter", "Filter the panel; !word excludes", "filter"),
    _hinted([":"], "go to", "Go to a view, a date, an agent or an id", "go_to"),
    Navigation([], "search", "Search causes, replies, calls and output", "go_to('search ')"),
    _hinted(
        ["tab"], "panel", "Next panel", partial(_next_panel, 1), when=lambda state: state.page.panels[1:]
    ),
    Navigation(["shift+tab"], "previous panel", "Previous panel", partial(_next_panel, -1)),
    Navigation(["z"], "zoom", "Give the panel the whole screen, or undo that", _zoom),
    _hinted(["s"], "sort", "Sort by the next column", _next_order, when=_is_table),
    Navigation(["S"], "reverse", "Reverse the order", _reverse, when=_is_table),
    Navigation(["y"], "copy", "Copy the id, or the panel's text", "copy(False)"),
    Navigation(["Y"], "copy JSON", "Copy the row as JSON", "copy(True)"),
    *(
        Navigation([str(number)], view.lower(), f"Go to {view}", partial(ConsoleState.switch, view=view))
        for number, view in enumerate((page.title for page in views()), 1)
    ),
    Navigation(["l", "right"], "next view", "Next view", lambda state: state.next_view(1)),
    Navigation(["h", "left"], "previous view", "Previous view", lambda state: state.next_view(-1)),
    Navigation(["T"], "theme", "Change between the dark and the light theme", "swap_theme"),
    _hinted(["ctrl+p"], "commands", "Open the command palette", "command_palette"),
    HELP,
    QUIT,
)

CURSOR_MOVES = (
    CursorMove(["j", "down"], "down", "Down", lambda cursor: cursor.step(1)),
    CursorMove(["k", "up"], "up", "Up", lambda cursor: cursor.step(-1)),
    CursorMove(["ctrl+f", "pagedown"], "page down", "A page down", lambda at: at.turn_page(1)),
    CursorMove(["ctrl+b", "pageup"], "page up", "A page up", lambda at: at.turn_page(-1)),
    CursorMove(["ctrl+d"], "half down", "Half a page down", lambda at: at.scroll(at.height // 2)),
    CursorMove(["ctrl+u"], "half up", "Half a page up", lambda at: at.scroll(-(at.height // 2))),
    CursorMove(["g", "home"], "top", "To the first row", lambda cursor: cursor.go_to(0)),
    CursorMove(["G", "end"], "bottom", "To the last row", lambda cursor: cursor.go_to(sys.maxsize)),
    CursorMove(["space"], "mark", "Mark the row; a key then acts on all the marked", Cursor.mark),
    CursorMove(["ctrl+a"], "mark all", "Mark every row loaded, or none", Cursor.mark_all),
)
