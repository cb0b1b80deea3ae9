"""Every command, and which of them apply now."""

from typing import Any, NamedTuple

from ops_console.kernel import Row
from ops_console.tui.commands.actions import ACTIONS
from ops_console.tui.commands.cli_actions import CLI_ACTIONS, row_actions
from ops_console.tui.commands.command import Action, Command
from ops_console.tui.commands.job_actions import run_behind
from ops_console.tui.commands.navigation import CURSOR_MOVES, FINDING_TEXT, NAVIGATION, OUTPUT
from ops_console.tui.commands.task_actions import TASK_ACTIONS
from ops_console.tui.layout.panel import link_of
from ops_console.tui.state import ConsoleState

COMMANDS: tuple[Command, ...] = (
    *ACTIONS,
    *TASK_ACTIONS,
    *CLI_ACTIONS,
    *FINDING_TEXT,
    *NAVIGATION,
    *CURSOR_MOVES,
)
KEYS = sorted({key for command in COMMANDS for key in command.keys})
_ON_ROWS = [command for command in COMMANDS if isinstance(command, Action) and command.on]
_WITHOUT_ROWS = [command for command in COMMANDS if command not in _ON_ROWS]


class Offer(NamedTuple):
    """A command that applies now, and the rows that it would act on."""

    command: Command
    rows: list[Row] = []


def offers(state: ConsoleState) -> list[Offer]:
    """The commands that apply now. Where two share a key, the earlier one has it."""
    found = [
        Offer(action, rows)
        for items in _selections(state)
        for action in _ON_ROWS
        if action.reach != "last" and (rows := _rows_for(action, items, state))
    ]
    found += [
        Offer(action, rows) for rows in state.undoable[-1:] for action in _ON_ROWS if action.reach == "last"
    ]
    found += [Offer(command) for command in (*row_actions(state), *_WITHOUT_ROWS) if command.when(state)]
    first: dict[object, Offer] = {}
    for offer in found:
        first.setdefault(tuple(offer.command.keys) or offer.command, offer)
    return list(first.values())


def allowed_offers(state: ConsoleState) -> list[Offer]:
    return [offer for offer in offers(state) if not (state.read_only and offer.command.writes)]


def hinted(state: ConsoleState) -> list[Command]:
    """The commands for the bottom line: what opens the row, what acts on it, and the ways to go elsewhere."""
    commands = [each for each, rows in allowed_offers(state) if each.keys and (rows or each.hinted)]
    return sorted(commands, key=lambda command: (command.keys[0] != "enter", command is not OUTPUT))


def _selections(state: ConsoleState) -> list[list[Any]]:
    """The marked items alone, or else the item under the cursor and then the page's own row."""
    cursor = state.cursor
    if cursor and (marked := cursor.marked):
        return [marked]
    return [[item] for item in (cursor.item if cursor else None, state.page.data.subject) if item]


def _rows_for(action: Action, items: list[Any], state: ConsoleState) -> list[Row]:
    if action.reach == "one" and len(items) > 1:
        return []
    rows = [link_of(item) for item in items]
    if action.reach == "cause":
        rows += [row for item in items for row in getattr(item, "covers", ())]
    elif action.reach == "run":
        rows = [run_behind(row, state.page.data.runs) for row in rows]
    return list({row.id: row for row in rows if isinstance(row, action.on) and action.suits(row)}.values())
