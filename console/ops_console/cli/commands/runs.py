"""`runs`: listing, showing, nudging, stopping, retrying and resuming runs."""

import time

import click

from ops_bus.events.base import Event
from ops_bus.events.runs import NudgeOrdered, StopOrdered
from ops_console.cli.access import find, read, view_of, warn_if_stale, write
from ops_console.cli.commands.run_logs import logs
from ops_console.cli.commands.run_search import search_runs
from ops_console.cli.commands.starts import start_again
from ops_console.cli.errors import Failure
from ops_console.cli.options import group, since_option, state_option, wants_json
from ops_console.cli.output import print_details, print_json_rows, print_result, say
from ops_console.cli.pages import echo_pages
from ops_console.cli.run_text import for_people, run_table
from ops_console.queries.runs import message_view, run_details, run_view
from ops_console.queries.views import View
from ops_console.rules.inbox import InboxMessage
from ops_console.rules.runs.rows import RUN_STATES, Run

EMPTY = "No runs. Watch a command with `ops-console run`, or bring in history with `ops-console import`."
RECEIPT_WITHIN = 1.0  # Seconds to wait for the agent to confirm a nudge or a stop.


@group("runs", "runs list --state lost", "runs show r-4wg", "runs logs r-4wg", "runs stop r-4wg")
def runs() -> None:
    """List, inspect, nudge, stop, retry and resume runs."""


runs.add_command(logs)
runs.add_command(search_runs)


@runs.list_command("runs list --since 12h", "runs list --agent site-check --limit 10 --json")
@click.option("--agent", default="", help="Only this agent's runs.")
@state_option(RUN_STATES)
@since_option
def list_runs(agent: str, states: tuple[str, ...], since: float | None, limit: int | None) -> None:
    """List runs, newest first."""
    warn_if_stale()
    with read() as record:
        found = record.rows(Run, state=states, parent=agent, since=since, newest_first=True, limit=limit)
        if wants_json():
            print_json_rows(map(run_view, found))
        elif not echo_pages(run_table(record, found)):
            say("No run matches." if record.count(Run) else EMPTY)


@runs.row_command("show", "runs show r-4wg", "runs show r-4wg --json")
def show(typed: str) -> None:
    """Show a run: its cause, command or prompt, last words, models, git changes, legs and turns.

    JSON keys include id, agent, scope, state, reason, cause, started_at, ended_at, tokens, cost_usd,
    verified_by, retry_of, setbacks, gave_up and changes, as in `list`; and command, prompt, last_words and
    models. A nudge that got a reply has the state worked, and an answer.
    """
    warn_if_stale()
    print_details(view_of(Run, typed, run_details if wants_json() else for_people))


@runs.row_command("nudge", "runs nudge r-4wg", 'runs nudge r-4wg "Skip the images."')
@click.argument("text", required=False)
def nudge(typed: str, text: str | None) -> None:
    """Send TEXT to a run's model, or ask it to carry on. Prints sent, received or undelivered."""
    run = find(Run, typed)
    if not run.is_open:
        raise Failure(f"run {run.id} has ended: it is {run.state}, so there is nobody to nudge")
    _order(run, NudgeOrdered(run=run.id, text=text) if text else NudgeOrdered(run=run.id))


@runs.row_command("stop", "runs stop r-4wg", 'runs stop r-4wg --reason "wrong branch"')
@click.option("--reason", default="", help="Told to the agent, and kept in the record.")
@click.option("--leg", type=click.IntRange(min=1), help="Stop only this leg.")
def stop(typed: str, reason: str, leg: int | None) -> None:
    """Stop a run, including any later legs."""
    run = find(Run, typed)
    _order(run, StopOrdered(run=run.id, leg=leg, reason=reason))


@runs.row_command("retry", "runs retry r-4wg")
def retry(typed: str) -> None:
    """Start an ended job's or wrapped run's command again, as a new run."""
    start_again(typed, resumes=False)


@runs.row_command("resume", "runs resume r-4wg")
def resume(typed: str) -> None:
    """Continue an ended run as its next leg, from its session or checkpoint if it has one."""
    start_again(typed, resumes=True)


def _order(run: Run, event: Event) -> None:
    kind = "nudge" if isinstance(event, NudgeOrdered) else "stop"
    view = _await_receipt(run, kind) if write(event) else {"state": "queued", "kind": kind}
    why = f": {view['reason']}" if view["state"] == "undelivered" else ""
    print_result({"run": run.id, **view}, f"{kind.capitalize()} for {run.id}: {view['state']}{why}")


def _await_receipt(run: Run, kind: str) -> View:
    deadline = time.monotonic() + RECEIPT_WITHIN
    while True:
        with read() as record:
            messages = record.rows(InboxMessage, parent=run.id, newest_first=True)
            order = next(each for each in messages if each.message.kind == kind)
        if order.state != "sent" or time.monotonic() > deadline:
            return message_view(order)
        time.sleep(0.05)
