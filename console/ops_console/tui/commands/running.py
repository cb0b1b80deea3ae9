"""From a deed or an errand to its outcome: ask, confirm, publish, and say what came of it."""

import asyncio
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ops_agents import process
from ops_agents.intake import Intake
from ops_bus.config.file import config_or_defaults
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.subjects import Role, Sender, checked_name
from ops_console.kernel import Row
from ops_console.report.wording import counted
from ops_console.tui.commands.command import Action, CliAction
from ops_console.tui.pages.parts import text_page
from ops_console.tui.widgets.dialog import Dialog

if TYPE_CHECKING:
    from ops_console.publishing import PublishResult
    from ops_console.tui.app import ConsoleApp

Letters = dict[Sender | None, list[Event]]  # None: the operator.


async def begin_action(app: "ConsoleApp", action: Action, rows: list[Row]) -> None:
    def go_ahead(answers: Sequence[str]) -> None:
        letters = _letters(action, rows, answers, Intake(config_or_defaults(app.home.config)))
        if app.cursor:
            app.cursor.outlook.marked = set()
        app.run_worker(_send(app, action, letters))

    await _after_asking(app, action, rows, go_ahead)


async def begin_cli_action(app: "ConsoleApp", action: CliAction) -> None:
    await _after_asking(app, action, [], lambda answers: app.run_worker(_run(app, action, answers)))


async def _after_asking(
    app: "ConsoleApp",
    command: Action | CliAction,
    rows: list[Row],
    go_ahead: Callable[[Sequence[str]], object],
) -> None:
    if command.asks or command.warning or (app.cursor and app.cursor.marked):
        await app.push_screen(Dialog(command, rows, go_ahead))
    else:
        go_ahead(())


def _letters(action: Action, rows: list[Row], answers: Sequence[str], intake: Intake) -> Letters:
    """Raises ValueError for a bad answer, while the dialog is still open to correct it."""
    letters: Letters = defaultdict(list)
    for given in [(row, *answers) for row in rows] if action.on else [tuple(answers)]:
        sender = Sender(Role.AGENT, checked_name(action.speaker(*given))) if action.speaker else None
        event = action.event(*given)
        letters[sender].append(codec.decode(codec.encode(intake.admit(event) if sender else event)))
    return letters


def _write(home: Home, sender: Sender | None, events: list[Event]) -> "PublishResult":
    from ops_console.publishing import Publisher

    with Publisher(home, sender) as pen:
        return pen.write(events)


async def _send(app: "ConsoleApp", action: Action, letters: Letters) -> None:
    outcomes = [await asyncio.to_thread(_write, app.home, *letter) for letter in letters.items()]
    refusals = [refusal for outcome in outcomes for refusal in outcome.refusals]
    sent = sum(map(len, letters.values()))
    if refusals:
        app.tell(f"Refused{f' {len(refusals)} of {sent}' if sent > 1 else ''}: {refusals[0]}", "error")
    elif not all(outcome.applied for outcome in outcomes):
        app.tell("Queued: it is applied once the service runs.", "warning")
    else:
        app.tell(action.done + (f": {counted(sent, 'row')}" if sent > 1 else ""))
    await app.read(afresh=True)


async def _run(app: "ConsoleApp", action: CliAction, answers: Sequence[str]) -> None:
    arguments = [*action.arguments, *map(os.path.expanduser, answers)]
    title, asked_on = " ".join(["ops-console", *(each for each in arguments if each != "--")]), app.page
    app.tell(f"Running {title}")
    output, status = await _output_of(arguments, app.home, columns=app.board.size.width - 6)
    app.clear_notifications()
    is_short = len(output.splitlines()) <= 3
    if is_short or app.page is not asked_on:  # A page must not open under the operator's fingers.
        app.tell(output or f"{title}: done", "error" if status else "information")
    else:
        app.trail.open(text_page(action.name, f"{title} (exit status {status})", output))
    await app.read(afresh=True)


async def _output_of(arguments: list[str], home: Home, columns: int) -> tuple[str, int]:
    result = await process.run(
        [sys.executable, "-P", "-m", "ops_console", *arguments],
        env=os.environ | home.environment() | {"NO_COLOR": "1", "COLUMNS": str(columns)},
        streams="merged",
    )
    if result.status is None:
        return result.error, 1
    return result.output.decode(errors="replace").strip("\n"), result.status
