"""Getting about."""

import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import msgspec

from ops_console.queries.nights import NightSpan
from ops_console.report.wording import counted
from ops_console.text import strip_controls
from ops_console.tui.commands.command import CursorMove, Navigation
from ops_console.tui.drawing.lines import line_of, plain
from ops_console.tui.drawing.themes import DARK, LIGHT, remember_theme
from ops_console.tui.layout.panel import link_of
from ops_console.tui.pages import nights
from ops_console.tui.pages.directory import VIEWS, last_report, page_for
from ops_console.tui.reading.context import PageContext

if TYPE_CHECKING:
    from ops_console.tui.app import ConsoleApp


def _open(app: "ConsoleApp") -> None:
    if app.cursor and (page := page_for(app.cursor.item)):
        app.trail.open(page)


def _opens(app: "ConsoleApp") -> bool:
    item = app.cursor.item if app.cursor else None
    return page_for(item) is not None and (link_of(item) or item) != app.page.spread.subject


def _back(app: "ConsoleApp") -> None:
    """Undoes one thing at a time."""
    outlook = app.cursor.outlook if app.cursor else None
    if outlook and outlook.marked:
        outlook.marked = set()
    elif outlook and outlook.filter:
        outlook.filter = ""
    elif app.page.zoomed:
        app.page.zoomed = False
    else:
        app.trail.back()


def _next_panel(step: int, app: "ConsoleApp") -> None:
    names = [sheet.panel.name for sheet in app.page.sheets]
    if focused := app.page.focused:
        app.page.focus = names[(names.index(focused.panel.name) + step) % len(names)]


def _zoom(app: "ConsoleApp") -> None:
    app.page.zoomed = not app.page.zoomed


def _is_table(app: "ConsoleApp") -> bool:
    return app.cursor is not None and len(app.cursor.sheet.panel.columns) > 1


def _next_order(app: "ConsoleApp") -> None:
    if (cursor := app.cursor) and app.board.current:
        orders = [None, *(number for number, column, _ in app.board.current.columns if column.title)]
        at = orders.index(cursor.outlook.sort) if cursor.outlook.sort in orders else 0
        cursor.sort_by(orders[(at + 1) % len(orders)])


def _reverse(app: "ConsoleApp") -> None:
    if cursor := app.cursor:
        cursor.sort_by(cursor.outlook.sort or 0, backwards=not cursor.outlook.backwards)


def _copy(app: "ConsoleApp", *, whole: bool) -> None:
    if (cursor := app.cursor) is None:
        return
    in_hand = [*map(link_of, cursor.marked)] or [link_of(cursor.item) or app.page.spread.subject]
    if rows := [row for row in in_hand if row]:
        lines = [msgspec.json.encode(row).decode() if whole else row.id for row in rows]
        what = counted(len(rows), "row" if whole else "id")
    else:
        columns = cursor.sheet.panel.columns
        lines = ["  ".join(plain(line_of(each.ink(item))) for each in columns) for item in cursor.sheet.items]
        what = counted(len(lines), "line")
    app.copy_to_clipboard(strip_controls("\n".join(lines)))
    app.tell(f"Copied {what}")


def _turn_night(neighbour: Callable[[PageContext, NightSpan], NightSpan], app: "ConsoleApp") -> None:
    current: nights.Finder = nights.tonight
    if isinstance(app.page, nights.NightPage):
        current = app.page.span
        app.trail.back()
    app.trail.open(nights.NightPage(lambda context: neighbour(context, current(context))))


def _shows_a_night(app: "ConsoleApp") -> bool:
    return app.trail.is_at_start or isinstance(app.page, nights.NightPage)


def _swap_theme(app: "ConsoleApp") -> None:
    app.theme = LIGHT if app.theme == DARK else DARK
    remember_theme(app.home, app.theme)


def _switch(view: str, app: "ConsoleApp") -> None:
    app.trail.switch(view)


BACK = Navigation(["escape"], "back", "Clear the marks or the filter, or go back", _back)
HELP = Navigation(["question_mark"], "help", "Show the keys", lambda app: app.open_help())
QUIT = Navigation(["q", "ctrl+c"], "quit", "Quit; the watch goes on", lambda app: app.exit())

NAVIGATION = (
    Navigation(["enter"], "details", "Open the row", _open, when=_opens, hinted=True),
    BACK,
    Navigation(
        ["left_square_bracket"],
        "earlier",
        "The report and picture of the night before",
        partial(_turn_night, nights.night_before),
        when=_shows_a_night,
        hinted=True,
    ),
    Navigation(
        ["right_square_bracket"],
        "later",
        "The night after",
        partial(_turn_night, nights.night_after),
        when=lambda app: isinstance(app.page, nights.NightPage),
        hinted=True,
    ),
    Navigation(
        ["right_square_bracket"],
        "so far",
        "The report of tonight so far",
        lambda app: app.trail.open(nights.NightPage(nights.tonight)),
        when=_shows_a_night,
        hinted=True,
    ),
    Navigation(
        ["N"], "report", "The report of the night just ended", lambda app: app.trail.open(last_report())
    ),
    Navigation(
        ["slash"], "filter", "Filter the panel; !word excludes", lambda app: app.ask("/"), hinted=True
    ),
    Navigation(["colon"], "go to", "Go to a view, a date or an id", lambda app: app.ask(":"), hinted=True),
    Navigation(
        ["tab"],
        "panel",
        "Next panel",
        partial(_next_panel, 1),
        when=lambda app: len(app.page.sheets) > 1,
        hinted=True,
    ),
    Navigation(["shift+tab"], "previous panel", "Previous panel", partial(_next_panel, -1)),
    Navigation(["z"], "zoom", "Give the panel the whole screen, or undo that", _zoom),
    Navigation(["s"], "sort", "Sort by the next column", _next_order, when=_is_table, hinted=True),
    Navigation(["S"], "reverse", "Reverse the order", _reverse, when=_is_table),
    Navigation(["y"], "copy", "Copy the id, or the panel's text", partial(_copy, whole=False)),
    Navigation(["Y"], "copy JSON", "Copy the row as JSON", partial(_copy, whole=True)),
    *(
        Navigation([str(number)], view.lower(), f"Go to {view}", partial(_switch, view))
        for number, view in enumerate(VIEWS, 1)
    ),
    Navigation(["l", "right"], "next view", "Next view", lambda app: app.trail.turn(1)),
    Navigation(["h", "left"], "previous view", "Previous view", lambda app: app.trail.turn(-1)),
    Navigation(["T"], "theme", "Change between the dark and the light theme", _swap_theme),
    Navigation(
        ["ctrl+p"],
        "commands",
        "Open the command palette",
        lambda app: app.action_command_palette(),
        hinted=True,
    ),
    HELP,
    QUIT,
)

CURSOR_MOVES = (
    CursorMove(["j", "down"], "down", "Down", lambda cursor: cursor.step(1)),
    CursorMove(["k", "up"], "up", "Up", lambda cursor: cursor.step(-1)),
    CursorMove(
        ["ctrl+f", "pagedown"], "page down", "A page down", lambda cursor: cursor.scroll(cursor.height)
    ),
    CursorMove(["ctrl+b", "pageup"], "page up", "A page up", lambda cursor: cursor.scroll(-cursor.height)),
    CursorMove(["ctrl+d"], "half down", "Half a page down", lambda cursor: cursor.scroll(cursor.height // 2)),
    CursorMove(["ctrl+u"], "half up", "Half a page up", lambda cursor: cursor.scroll(-(cursor.height // 2))),
    CursorMove(["g", "home"], "top", "To the first row", lambda cursor: cursor.go_to(0)),
    CursorMove(["G", "end"], "bottom", "To the last row", lambda cursor: cursor.go_to(sys.maxsize)),
    CursorMove(
        ["space"], "mark", "Mark the row; a key then acts on all the marked", lambda cursor: cursor.mark()
    ),
    CursorMove(["ctrl+a"], "mark all", "Mark every row loaded, or none", lambda cursor: cursor.mark_all()),
)
