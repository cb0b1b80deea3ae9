"""Carries out the commands that reach outside the console: publishing events, and running the CLI."""

import asyncio
import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.notifications import SeverityLevel

from ops_agents import process
from ops_agents.intake import Intake
from ops_bus.config.file import config_or_defaults
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.formatting import counted
from ops_bus.home import Home
from ops_bus.subjects import Role, Sender, checked_name
from ops_console.kernel import Row
from ops_console.tui.commands.command import Action, Briefing, Operation
from ops_console.tui.reading.context import PageContext

if TYPE_CHECKING:
    from ops_console.publishing import PublishResult

EventsBySender = dict[Sender | None, list[Event]]  # None: the operator.


def briefing_for(operation: Operation, rows: list[Row], context: PageContext) -> Briefing:
    if isinstance(operation, Action) and operation.brief:
        return operation.brief(context, rows)
    return Briefing(rows)


def events_for(home: Home, action: Action, rows: Sequence[Row], answers: Sequence[str]) -> EventsBySender:
    """Raises ValueError for a bad answer, while the dialog is still open to correct it."""
    intake = Intake(config_or_defaults(home.config))
    events: EventsBySender = defaultdict(list)
    for given in [(row, *answers) for row in rows] if action.on else [tuple(answers)]:
        sender = Sender(Role.AGENT, checked_name(action.speaker(*given))) if action.speaker else None
        event = action.event(*given)
        events[sender].append(codec.decode(codec.encode(intake.admit(event) if sender else event)))
    return events


async def publish(home: Home, action: Action, events: EventsBySender) -> tuple[str, SeverityLevel]:
    """Returns what to tell the operator: that the events were applied, refused or queued."""
    outcomes = [await asyncio.to_thread(_write, home, sender, own) for sender, own in events.items()]
    refusals = [refusal for outcome in outcomes for refusal in outcome.refusals]
    sent = sum(map(len, events.values()))
    if refusals:
        return f"Refused{f' {len(refusals)} of {sent}' if sent > 1 else ''}: {refusals[0]}", "error"
    undo = f"\n{action.undo.shown_keys[0]} takes it back." if action.undo else ""
    if not all(outcome.applied for outcome in outcomes):
        return f"Queued: it is applied once the service runs.{undo}", "warning"
    return action.done + (f": {counted(sent, 'row')}" if sent > 1 else "") + undo, "information"


def _write(home: Home, sender: Sender | None, events: list[Event]) -> "PublishResult":
    from ops_console.publishing import Publisher  # Slow: it brings in nats.

    with Publisher(home, sender) as publisher:
        return publisher.write(events)


async def run_cli(home: Home, arguments: list[str], columns: int) -> tuple[str, int]:
    """Returns what `ops-console` printed, and its exit status."""
    result = await process.run(
        [sys.executable, "-P", "-m", "ops_console", *arguments],
        env=os.environ | home.environment() | {"NO_COLOR": "1", "COLUMNS": str(columns)},
        streams="merged",
    )
    if result.status is None:
        return result.error, 1
    return result.output.decode(errors="replace").strip("\n"), result.status
