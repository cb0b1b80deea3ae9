"""Bare `ops-console` and `demo`, which open the console."""

import signal
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from ops_bus.home import Home
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import command, wants_json
from ops_console.cli.output import say, say_json, say_rows, warn
from ops_console.health import find_service
from ops_console.queries.challenges import review_view
from ops_console.queries.findings import best_first
from ops_console.queries.nights import span_just_ended
from ops_console.queries.runs import run_view
from ops_console.queries.tries import endings_of, tries_of
from ops_console.queries.views import fields
from ops_console.report.building import build_report
from ops_console.report.formats import as_text
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.findings.groups import size_of
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Task
from ops_console.service.at_boot import BootError, boot_file
from ops_console.service.launching import NotReady, start_service
from ops_console.store.record import Record

if TYPE_CHECKING:
    from ops_console.demo import Sandbox

_COLUMNS = {
    "runs": "agent state legs turns nudges why",
    "tasks": "subject state reason",
    "reviews": "target state reason",
    "findings": "severity state title remark",
    "challenges": "challenge state by act text",
}


def open_console(*, read_only: bool) -> None:
    """Sees that the watch is on, and opens the console."""
    if not _has_terminal():
        raise BadInput("the console needs a terminal; try `ops-console report` or `ops-console --help`")
    from ops_console.tui.app import ConsoleApp

    home = Home.find()
    try:
        if not read_only:
            with suppress(BootError, OSError):  # Then it runs outside the unit, which is better than not.
                if (file := boot_file(home)).is_installed:
                    file.start()
            start_service(home)
    except NotReady as error:
        warn(str(error))  # The record can be read all the same.
    ConsoleApp(home, read_only=read_only).run()
    if find_service(home):
        say("The watch goes on in the background. `ops-console down` stops it.")


@command("demo", "demo", "demo --headless")
@click.option("--headless", is_flag=True, help="Print the outcome and exit. Implied without a terminal.")
def demo(headless: bool) -> None:
    """Play a scripted night in a temporary home. It needs no API key."""
    from ops_console.demo import Stalled, open_sandbox

    for order in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(order, lambda number, _frame: sys.exit(128 + number))  # So that it cleans up.
    with Failure.instead_of(NotReady, Stalled), open_sandbox() as sandbox:
        if headless or wants_json() or not _has_terminal():
            warn("Playing a night; it takes about half a minute.")
            sandbox.play(pace=0.1)
            _print_outcome(sandbox)
        else:
            _show(sandbox)


def _has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _show(sandbox: "Sandbox") -> None:
    from ops_console.demo import Stalled
    from ops_console.tui.app import ConsoleApp

    def play() -> None:
        with suppress(Stalled):  # The viewer may quit, or stop an agent that the script counts on.
            sandbox.play(pace=1.5)

    player = threading.Thread(target=play)
    player.start()
    try:
        ConsoleApp(sandbox.home).run()
    finally:
        sandbox.cancelled.set()
        player.join()
    say("The demo's home is removed. To watch your own agent: ops-console run --agent NAME -- COMMAND")


def _remark(record: Record, finding: Finding) -> str:
    """What the rules and the agents have made of it."""
    size = size_of(record, finding)
    settled = record.rows(Challenge, parent=finding.id, state=("dropped", "conceded"))
    remarks = [
        f"turned worse: it was {finding.worse_than}" if finding.worse_than else "",
        f"leads a group of {size} with one cause" if size > 1 else "",
        *(f"{each.by} and {each.author} settled a challenge" for each in settled),
    ]
    return "; ".join(filter(None, remarks))


def _print_outcome(sandbox: "Sandbox") -> None:
    with Record.at(sandbox.home.database) as record:
        report = build_report(record, span_just_ended(record, time.time()), time.time())
        tables = {
            "runs": [
                run_view(run) | {"why": tries_of(run, endings_of(record, run)) or run.why}
                for run in record.rows(Run)
            ],
            "tasks": [fields(task, _COLUMNS["tasks"]) for task in record.rows(Task)],
            "reviews": [review_view(review) for review in record.rows(Review)],
            "findings": [
                fields(finding, "id severity state title") | {"remark": _remark(record, finding)}
                for finding in best_first(record, record.rows(Finding))
                if finding.state != "grouped"
            ],
            "challenges": [
                {"challenge": challenge.id, "state": challenge.state} | fields(post, "by act text")
                for challenge in record.rows(Challenge)
                for post in challenge.thread
            ],
        }
    received = sandbox.received
    say_json(tables | {"report": report, "received": received})
    for name, rows in tables.items():
        say(name.capitalize())
        say_rows(rows, _COLUMNS[name].split(), empty="None.")
        say()
    say(as_text(report))
    say(f"\nThe tracker got {received['findings']} findings, and the phone {received['notices']} notices.")
