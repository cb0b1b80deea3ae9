"""`tasks`: listing, adding, changing and closing tasks, and the work that keeps coming back."""

import time
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import click
import msgspec

from ops_agents.legs.joining import joined, speaker
from ops_bus.events.tasks import LOWEST_PRIORITY, PatternDismissed, TaskAdded, TaskDecided, TaskEdited
from ops_bus.formatting import format_cost, format_duration
from ops_bus.times import AmbiguousDuration, Duration
from ops_console.cli.access import admitted, find, read, view_of, write
from ops_console.cli.commands import task_lists
from ops_console.cli.errors import Failure
from ops_console.cli.options import NAME, Parsed, group, state_option, wants_json
from ops_console.cli.output import print_details, print_result, print_rows, say, say_json, warn
from ops_console.queries.patterns import OCCURRENCES, patterns_before
from ops_console.queries.tasks import task_details, task_views
from ops_console.queries.views import View
from ops_console.rules.findings.rows import Finding
from ops_console.rules.tasks.conditions import checks_in, doubtful_in, with_checks
from ops_console.rules.tasks.editing import Proposal, latest_like, task_for
from ops_console.rules.tasks.pauses import Pause
from ops_console.rules.tasks.rows import TASK_STATES, Check, Task
from ops_console.rules.tasks.takers import takers_of


def _moment(text: str) -> float:
    from dateutil.tz import tzlocal

    from ops_console.task_lists.dates import moment_of

    if text == "now":
        return 0
    try:
        wait = Duration.parse(text)
    except AmbiguousDuration:
        raise
    except ValueError:
        wait = None
    if wait and text[-1].isalpha():  # A bare number is a date.
        return time.time() + wait
    return moment_of(text, zone=tzlocal())


reason_option = click.option("--reason", default="", help="Kept in its history.")


def field_options(command: Any) -> Any:
    for option in (
        click.option(
            "--not-before",
            type=Parsed("when", _moment),
            help="When it may start: a local time, a wait such as 2h, or now.",
        ),
        click.option(
            "--check",
            "checks",
            type=NAME,
            multiple=True,
            help="A check from the config, which must pass before it closes.",
        ),
        click.option("--done-when", help="The closing condition, as a sentence."),
        click.option("--detail", help="What a worker needs to know."),
        click.option(
            "--priority", type=click.IntRange(1, LOWEST_PRIORITY), help="1 is most urgent; 3 by default."
        ),
    ):
        command = option(command)
    return command


@group(
    "tasks",
    'tasks add "Renew the certificate" --done-when "It is valid for 30 more days" --check tls',
    "tasks list --state blocked",
    "tasks import backlog.csv --source backlog",
    "tasks check",
    commands=task_lists.COMMANDS,
)
def tasks() -> None:
    """The task queue, and the task lists that feed it."""


@tasks.list_command("tasks list --state blocked", "tasks list --source audit --json")
@state_option(TASK_STATES)
@click.option("--source", help="Only tasks from this source or list.")
@click.option("--parent", help="Only the subtasks of this task.")
def list_tasks(states: tuple[str, ...], source: str | None, parent: str | None, limit: int | None) -> None:
    """List tasks.

    In JSON, cycles (attempts), elapsed_seconds and cost_usd include failed attempts and subtasks, and
    runs_without_cost counts the runs whose cost is unknown.
    """
    with read() as record, record.snapshot():
        under = record.find(Task, parent).id if parent else ""
        found = record.rows(Task, state=states, parent=under, newest_first=True)
        chosen = islice((task for task in found if source in (None, task.source, *task.listings)), limit)
        rows = task_views(record, sorted(chosen, key=lambda task: (task.at, task.position)))
        pauses = list(record.open(Pause))
    columns = ("id", "priority", "state", "cycles", "elapsed", "cost", "subject", "done_when")
    shown = rows if wants_json() else [row | _effort_in_words(row) for row in rows]
    print_rows(shown, columns, empty="No tasks. `ops-console tasks add SUBJECT` adds one.")
    for pause in pauses:
        advice = " `ops-console tasks retry ID` ends the wait." if pause.state == "waiting" else ""
        say(f"Paused: {pause.reason}.{advice}")


def _effort_in_words(row: View) -> dict[str, str]:
    if not row["cycles"]:
        return {}
    partial = "+" if row["runs_without_cost"] and row["cost_usd"] is not None else ""
    return {
        "elapsed": format_duration(row["elapsed_seconds"]),
        "cost": format_cost(row["cost_usd"]) + partial,
    }


@tasks.row_command("show", "tasks show t-4f2", metavar="ID")
def show(typed: str) -> None:
    """Show a task with its attempts, its subtasks, each list's values and its history."""
    print_details(view_of(Task, typed, task_details))


@tasks.subcommand(
    "add",
    'tasks add "Fix the sign-up form" --priority 2 --done-when "A test sign-up arrives" --check signup',
    "tasks add --finding f-7k2",
)
@click.argument("subject", required=False)
@field_options
@click.option("--parent", envvar="OPS_TASK_ID", help="Its parent task. Inside a worker, the current task.")
@click.option("--key", help="Open tasks with the same key merge.")
@click.option("--source", help="Where it comes from; `operator` by default.")
@click.option("--finding", help="Make a task of this filed finding, which it resolves when done.")
def add(finding: str | None, parent: str | None, checks: tuple[str, ...], **fields: Any) -> None:
    """Add a task. If it duplicates an open one, the two merge."""
    if not finding and not (fields["subject"] or "").strip():
        raise click.UsageError("give a SUBJECT, or --finding")
    inside = joined()
    with read() as record:
        event = task_for(record.find(Finding, finding)) if finding else TaskAdded(subject="")
        fields["parent"] = record.find(Task, parent).id if parent else None
    fields["done_when"] = _condition(fields["done_when"], checks)
    given = {name: value for name, value in fields.items() if value}
    event = admitted(msgspec.structs.replace(event, run=inside.run if inside else "", **given))
    if write(event):
        with read() as record:
            task, policy = latest_like(record, event), record.policy()
        assert task is not None
        if task.is_open and policy.workers and not takers_of(policy, task):
            warn(f"No worker takes it, so it waits for a person: no worker's sources name {task.source}.")
        added = "merged with the open task" if task.sightings > 1 else "added"
        _print_task(task.id, added if task.is_open else "not added")
    else:
        say_json({"subject": event.subject, "state": "queued"})


@tasks.row_command("edit", "tasks edit t-4f2 --priority 1", 'tasks edit t-4f2 --done-when ""', metavar="ID")
@click.option("--subject", help="The new subject.")
@field_options
def edit(typed: str, checks: tuple[str, ...], **fields: Any) -> None:
    """Change an open task. An edit that would have no effect is refused."""
    task = find(Task, typed)
    if checks and fields["done_when"] is None:
        fields["done_when"] = with_checks(task.done_when, checks, instead_of=_checks_of(task))
    else:
        fields["done_when"] = _condition(fields["done_when"], checks)
    changed = [name for name, value in fields.items() if value is not None]
    if not changed:
        raise click.UsageError("give at least one field to change")
    if not write(TaskEdited(task=task.id, **fields)):
        return
    if task.state == "running":
        warn(f"Attempt {task.attempts} is under way and does not see this edit; any later one does.")
    stale = [name for name, listed in task.listings.items() if any(getattr(listed, each) for each in changed)]
    if stale:
        remedy = f"; `tasks settle {task.id} --use console` writes it there" if "done_when" in changed else ""
        warn(f"The edit has no effect on the file of {', '.join(stale)}{remedy}.")
    _print_task(task.id, "edited")


@tasks.row_command(
    "close", "tasks close t-4f2", 'tasks close t-4f2 --drop --reason "the site is gone"', metavar="ID"
)
@click.option(
    "--drop", is_flag=True, help="Give up on it and its subtasks. No check runs, and no finding is resolved."
)
@reason_option
def close(typed: str, drop: bool, reason: str) -> None:
    """Close a task. If it has checks, they run now, and the exit status is 1 unless all pass."""
    task = find(Task, typed)
    if not write(TaskDecided(task=task.id, decision="drop" if drop else "close", reason=reason)):
        return
    if speaker():
        _print_task(task.id, "is noted as done; it closes once the run has ended and is verified. Its state")
        return
    if _checks_of(task) and not drop:
        _await_check(task)
    _print_task(task.id, "closed")


@tasks.row_command("retry", "tasks retry t-4f2", "tasks retry t-4f2 --recurring", metavar="ID")
@reason_option
@click.option("--recurring", is_flag=True, help="It is meant to come back, however often it is done.")
def retry(typed: str, reason: str, recurring: bool) -> None:
    """Give a blocked, deferred or dropped task a fresh set of attempts, and end any pause of its worker."""
    task = find(Task, typed)
    if write(TaskDecided(task=task.id, decision="retry", reason=reason, recurring=recurring)):
        _print_task(task.id, "retried")


def _condition(done_when: str | None, checks: tuple[str, ...]) -> str | None:
    with read() as record:
        for word in doubtful_in(done_when or "", record.policy().checks):
            warn(f"Warning: there is no check {word!r}, so that word is only prose, and runs nothing.")
    return with_checks(done_when or "", checks) if checks else done_when


def _checks_of(task: Task) -> tuple[str, ...]:
    with read() as record:
        return checks_in(task.done_when, record.policy().checks)


def _await_check(task: Task) -> None:
    with read() as record:
        policy = record.policy()
        timeouts = sum(policy.checks[name].timeout for name in checks_in(task.done_when, policy.checks))
        deadline = time.monotonic() + timeouts + policy.legs.lost_after
        while (check := record.get(Check, task.id)) and check.is_open:
            if time.monotonic() > deadline:
                raise Failure(f"check {check.name} has given no result yet; the task closes if it passes")
            time.sleep(0.1)
        if record.find(Task, task.id).is_open:
            cause = check and check.error and f"check {check.name} failed: {check.error}"
            raise Failure(f"task {task.id} stays open: {cause or 'it changed meanwhile'}")


def _print_task(task_id: str, what: str) -> None:
    with read() as record:
        (row,) = task_views(record, [record.find(Task, task_id)])
    outcome = row["reason"] if row["closed_at"] else row["state"]
    print_result(row, f"{task_id} {what}: {outcome}")


@tasks.subcommand(
    "patterns", "tasks patterns", "tasks patterns --as-of 2026-08-20", "tasks patterns --dismiss p-x3f"
)
@click.option("--as-of", type=click.DateTime(["%Y-%m-%d"]), help="The 7 days before 00:00 UTC on this date.")
@click.option("--dismiss", metavar="ID", help="Never propose this pattern.")
def patterns(as_of: datetime | None, dismiss: str | None) -> None:
    """List recurring work.

    That is similar subjects, or chains of sources, that came up three times or more in 7 days.
    """
    with read() as record, record.snapshot():
        until = as_of.replace(tzinfo=UTC).timestamp() if as_of else max(time.time(), record.clock().now + 1)
        found = patterns_before(record, until)
        states = {proposal.id: proposal.state for proposal in record.rows(Proposal)}
    if dismiss:
        _dismiss(dismiss, {*states, *(pattern.id for pattern in found)})
        return
    rows = [
        {
            "id": pattern.id,
            "count": pattern.occurrences,
            "kind": pattern.kind,
            "state": states.get(pattern.id, "new"),
            "pattern": pattern.title,
            "examples": pattern.examples,
        }
        for pattern in found
    ]
    empty = f"Nothing came up {OCCURRENCES} times in those 7 days."
    print_rows(rows, ["id", "count", "kind", "state", "pattern"], empty=empty)


def _dismiss(typed: str, known: set[str]) -> None:
    matching = [pattern for pattern in known if pattern.startswith(typed)]
    if len(matching) != 1:
        raise Failure(
            f"{len(matching)} patterns have an id that starts with {typed!r}; an old one needs its --as-of"
        )
    if write(PatternDismissed(pattern=matching[0])):
        click.echo(f"{matching[0]} is dismissed for good.")
