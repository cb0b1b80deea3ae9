"""`runs`: listing, showing, nudging and stopping runs."""

import time

import click

from ops_bus.events.base import Event
from ops_bus.events.runs import NudgeOrdered, StopOrdered
from ops_console.cli.access import find, read, view_of, write
from ops_console.cli.options import examples, id_argument, json_option, limit_option, state_option
from ops_console.cli.output import print_details, print_result, print_rows
from ops_console.queries.runs import message_view, run_details, run_view
from ops_console.queries.views import View
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.runs.rows import RUN_STATES, Run

EMPTY = "No runs. Watch a command with `ops-console run`, or bring in history with `ops-console import`."
COLUMNS = ("id", "agent", "state", "legs", "turns", "nudges", "tool_calls", "cost_usd", "reason")
RECEIPT_WITHIN = 1.0  # Seconds to wait for the agent to confirm a nudge or a stop.

command = click.Group(
    "runs",
    help="List, inspect, nudge and stop runs. An id may be cut short.",
    epilog=examples("runs list --state lost", "runs show r-4wg", "runs stop r-4wg"),
)


@command.command("list", epilog=examples("runs list", "runs list --agent site-check --limit 10 --json"))
@click.option("--agent", default="", help="Only this agent's runs.")
@state_option(RUN_STATES)
@limit_option
@json_option
def list_runs(agent: str, states: tuple[str, ...], limit: int | None, as_json: bool) -> None:
    """List runs, newest first."""
    with read() as record:
        runs = record.rows(Run, state=states, parent=agent, newest_first=True, limit=limit)
        print_rows(map(run_view, runs), COLUMNS, as_json=as_json, empty=EMPTY)


@command.command(epilog=examples("runs show r-4wg", "runs show r-4wg --json"))
@id_argument("run")
@json_option
def show(typed: str, as_json: bool) -> None:
    """Show a run with its legs, messages, incidents and turns."""
    print_details(view_of(Run, typed, run_details), as_json=as_json)


@command.command(epilog=examples("runs nudge r-4wg", 'runs nudge r-4wg "Skip the images."'))
@id_argument("run")
@click.argument("text", required=False)
@json_option
def nudge(typed: str, text: str | None, as_json: bool) -> None:
    """Ask a run to act, or to say that it is done."""
    run = find(Run, typed)
    _order(run, NudgeOrdered(run=run.id, text=text) if text else NudgeOrdered(run=run.id), as_json)


@command.command(epilog=examples("runs stop r-4wg", 'runs stop r-4wg --reason "wrong branch"'))
@id_argument("run")
@click.option("--reason", default="", help="Told to the agent, and kept in the record.")
@click.option("--leg", type=click.IntRange(min=1), help="Stop only this leg, and no successor.")
@json_option
def stop(typed: str, reason: str, leg: int | None, as_json: bool) -> None:
    """Stop a run, successors included."""
    run = find(Run, typed)
    _order(run, StopOrdered(run=run.id, leg=leg, reason=reason), as_json)


def _order(run: Run, event: Event, as_json: bool) -> None:
    kind = "nudge" if isinstance(event, NudgeOrdered) else "stop"
    view = _await_receipt(run, kind) if write(event) else {"state": "queued", "kind": kind}
    text = f"{kind.capitalize()} for {run.id}: {view['state']}"
    print_result({"run": run.id, **view}, text, as_json=as_json)


def _await_receipt(run: Run, kind: str) -> View:
    deadline = time.monotonic() + RECEIPT_WITHIN
    while True:
        with read() as record:
            messages = record.rows(InboxMessage, parent=run.id, newest_first=True)
            order = next(each for each in messages if each.message.kind == kind)
        if order.state != "sent" or time.monotonic() > deadline:
            return message_view(order)
        time.sleep(0.05)
