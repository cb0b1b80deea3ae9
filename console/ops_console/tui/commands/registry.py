"""Every command, and which of them apply now."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ops_console.kernel import Row
from ops_console.tui.commands.actions import ACTIONS
from ops_console.tui.commands.cli_actions import CLI_ACTIONS
from ops_console.tui.commands.command import Action, CliAction, Command, Navigation
from ops_console.tui.commands.navigation import CURSOR_MOVES, NAVIGATION
from ops_console.tui.commands.task_actions import TASK_ACTIONS
from ops_console.tui.layout.panel import link_of

if TYPE_CHECKING:
    from ops_console.tui.app import ConsoleApp

_ACTIONS = (*ACTIONS, *TASK_ACTIONS)
COMMANDS: tuple[Command, ...] = (*_ACTIONS, *CLI_ACTIONS, *NAVIGATION, *CURSOR_MOVES)
KEYS = sorted({key for command in COMMANDS for key in command.keys})


class Offer(NamedTuple):
    command: Command
    rows: list[Row] = []


def writes(command: Command) -> bool:
    return isinstance(command, Action) or (isinstance(command, CliAction) and command.writes)


def offers(app: "ConsoleApp") -> list[Offer]:
    """What applies now. Where two share a key, the earlier one has it."""
    found = [
        Offer(action, rows)
        for items in _in_hand(app)
        for action in _ACTIONS
        if (rows := _reached(action, items))
    ]
    found += [Offer(command) for command in COMMANDS if _applies_without_rows(command, app)]
    first: dict[object, Offer] = {}
    for offer in found:
        first.setdefault(tuple(offer.command.keys) or id(offer.command), offer)
    return list(first.values())


def allowed_offers(app: "ConsoleApp") -> list[Offer]:
    return [offer for offer in offers(app) if not (app.read_only and writes(offer.command))]


def _applies_without_rows(command: Command, app: "ConsoleApp") -> bool:
    if isinstance(command, Action):
        return not command.on
    return bool(command.when(app) if isinstance(command, Navigation | CliAction) else app.cursor)


def _in_hand(app: "ConsoleApp") -> list[list[Any]]:
    """The marked items alone, or else the item under the cursor and then the page's own row."""
    cursor = app.cursor
    if cursor and (marked := cursor.marked):
        return [marked]
    return [[item] for item in (cursor.item if cursor else None, app.page.spread.subject) if item]


def _reached(action: Action, items: list[Any]) -> list[Row]:
    if action.reach == "one" and len(items) > 1:
        return []
    covered = (
        (row for item in items for row in getattr(item, "covers", ())) if action.reach == "cause" else ()
    )
    return list(
        {row.id: row for row in (*map(link_of, items), *covered) if row and action.suits(row)}.values()
    )


def hinted(offered: list[Offer]) -> list[Command]:
    """`enter` first, then what can be done to the row, then the ways to go elsewhere."""
    commands = [
        command
        for command, rows in offered
        if command.keys and (rows or isinstance(command, CliAction) or getattr(command, "hinted", False))
    ]
    return sorted(commands, key=lambda command: command.keys[0] != "enter")
