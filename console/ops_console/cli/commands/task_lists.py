"""The commands that import task lists, check them, and bring them into line with each other."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from ops_agents.legs.joining import speaker
from ops_bus.events.base import Event
from ops_bus.events.tasks import ListRegistered, TaskEdited, TaskListed
from ops_bus.home import Home
from ops_bus.ids import MASK
from ops_console.cli.access import find, read, write
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import NAME, command, ids_of
from ops_console.cli.output import print_result, say, say_json, say_rows, warn
from ops_console.health import find_service
from ops_console.queries.views import View
from ops_console.rules.tasks.lists import TaskList, sharing_ids
from ops_console.rules.tasks.rows import Task
from ops_console.speaking import why_refused
from ops_console.task_lists.changes import changes_in, without_effect
from ops_console.task_lists.files import ListFile
from ops_console.task_lists.sheet import BadList
from ops_console.task_lists.sources import CONSOLE, PROBLEMS, Fill, Sources
from ops_console.text import one_line

MAX_REMARKS = 50

_HEADINGS = {
    "no_condition": "No condition anywhere",
    "boilerplate": "Only a boilerplate condition",
    "empty_in_one": "A condition in one source, empty in another (`tasks sync` fills it)",
    "differ": "Conditions that differ (`tasks settle` decides)",
}


@command("import", "tasks import backlog.csv --source backlog")
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--source", "name", type=NAME, required=True, help="The list's name.")
@click.option(
    "--day-first/--month-first", default=None, help="How to read 01/02/2026, if the file does not show it."
)
@click.option(
    "--same-ids/--own-ids",
    default=None,
    help="Whether an id that another list has too is the same task. By default the subjects decide, "
    "and one list does not close what another has open.",
)
def import_list(path: Path, name: str, day_first: bool | None, same_ids: bool | None) -> None:
    """Import a task list in CSV, Markdown, JSON or JSON Lines, and follow it under a name.

    Exports of Jira, Linear and GitHub work as they are. The columns are id (required), subject, done_when,
    state, completed, priority, detail, parent, source, created_at, closed_at and not_before, or common
    synonyms such as title and status. A file may have 64 MiB and 250,000 rows; one bad row refuses it all.
    """
    with read() as record:
        others = {each.path: each.id for each in record.open(TaskList) if each.id != name}
        registered = record.get(TaskList, name)
    if registered and same_ids is None:
        same_ids = registered.same_ids
    if registered and _task_at_hand() and (registered.path, registered.same_ids) != (str(path), same_ids):
        raise Failure(f"only the operator may give list {name} another file, or say what its ids mean")
    if name == CONSOLE:
        raise BadInput(f"the name {CONSOLE!r} stands for what is added and edited here: choose another")
    if str(path) in others:
        raise BadInput(f"{path} is registered already, as {others[str(path)]}")
    with _file_errors("\nNothing was imported."):
        file = ListFile(path, day_first)
    for field, words in file.unknown.items():
        what = "states, taken as open" if field == "state" else f"values of {field}, taken as empty"
        warn(one_line(f"Unknown {what}: {_some(sorted(words))}"))
    if file.disputed:
        warn(one_line(f"Statuses that another column disagrees with: {_some(sorted(file.disputed))}"))
    registration = ListRegistered(name=name, path=str(path), day_first=day_first, same_ids=same_ids)
    news, known = _record_list(registration, file)
    if same_ids is None and (apart := [event.task for event in news if event.entry]):
        warn(
            one_line(
                f"Other tasks have the ids of some in this list, so these are kept apart: {_some(apart)}."
            )
            + " If they are the same tasks, import again with --same-ids."
        )
    gone, new = sum(event.listing is None for event in news), len(news) - len(known)
    counts = {
        "new": new,
        "updated": len(known) - gone,
        "unchanged": len(file.entries) - len(news) + gone,
        "gone": gone,
    }
    details = ", ".join(f"{count:,} {what}" for what, count in counts.items())
    text = f"{name}: {len(file.entries):,} tasks ({details})"
    print_result({"source": name, "tasks": len(file.entries), **counts}, text)


@command("forget", "tasks forget backlog", json=False)
@click.argument("name", metavar="SOURCE", type=NAME)
def forget(name: str) -> None:
    """Stop following a list. Its open tasks that no other list has, and no worker tried, are dropped."""
    name = find(TaskList, name).id
    forgetting = ListRegistered(name=name, path="")
    _require_operator(forgetting)
    _record_list(forgetting, None)
    say(f"{name} is forgotten; its file is untouched.")


@command("sync", "tasks sync", "tasks sync --output /tmp/synced", "tasks sync --write")
@click.option(
    "--output",
    type=click.Path(path_type=Path),
    help="Write the result to this folder, or to this file for one list.",
)
@click.option("--write", "in_place", is_flag=True, help="Back up the files, and update them.")
def sync(output: Path | None, in_place: bool) -> None:
    """Fill each list's empty fields from the other lists.

    It overwrites nothing, and by default only shows a diff.
    """
    if output and in_place:
        raise click.UsageError("give --output or --write, not both")
    sources = _read_sources()
    if not sources.files:
        raise Failure("no list is registered: see `ops-console tasks import`")
    fills = list(sources.fills())
    differ = sum(sources.problem_of(task) == "differ" for task in sources.tasks)
    texts = sources.texts_with(fills)
    with _file_errors():
        copies = sources.write_copies(texts, output) if output else {}
    backups = _update_files(sources, texts) if in_place else {}
    counts = {"filled": len(fills), "differ": differ, "written": bool(copies or backups)}
    say_json(counts | {"output": copies, "backups": backups, "fills": [fill._asdict() for fill in fills]})
    _say_diff(sources, fills)
    say(f"Empty fields {'filled' if output or in_place else 'that --write would fill'}: {len(fills):,}")
    if differ:
        say(f"Conditions that differ, left for `tasks settle`: {differ:,}")
    _say_files(copies, "is written to")
    _say_files(backups, "is updated; its backup is")


@command("settle", "tasks settle 214 --use backlog", "tasks settle 214 --use console")
@click.argument("typed", metavar="ID", shell_complete=ids_of("task"))
@click.option(
    "--use", "winner", required=True, help="The list whose condition is right, or `console` for your edit."
)
def settle(typed: str, winner: str) -> None:
    """Give a task one list's closing condition in all the lists, after backing them up."""
    sources = _read_sources()
    versions = next((task for task in sources.tasks if task.id.casefold() == typed.casefold()), None)
    if versions is None:
        raise Failure(f"no source has a task {typed!r}")
    _require_operator(TaskEdited(task=versions.id))
    said = versions.values_of("done_when")
    if winner not in said:
        others = ", ".join(said) or "none"
        raise Failure(f"{winner} has no condition for task {versions.id}; these have: {others}")
    if MASK in said[winner]:
        raise Failure(f"a secret is masked in {winner}'s condition, so it cannot be copied: edit the files")
    losers = [name for name in versions.sources if said.get(name) != said[winner]]
    fills = [Fill(name, versions.id, "done_when", said[winner], winner) for name in losers if name != CONSOLE]
    edits_here = CONSOLE in losers and CONSOLE in said
    if not fills and not edits_here:
        raise Failure(f"every source agrees on task {versions.id} already: this would have no effect")
    if edits_here:
        write(TaskEdited(task=versions.id, done_when=said[winner]))
    backups = _update_files(sources, sources.texts_with(fills))
    say_json({"id": versions.id, "done_when": said[winner], "backups": backups})
    say(f"{versions.id} is done when: {one_line(said[winner])}")
    _say_files(backups, "is updated; its backup is")


@command("check", "tasks check", "tasks check --json")
@click.option(
    "--limit", type=click.IntRange(min=0), default=50, help="Tasks to print of each kind; JSON has all."
)
def check(limit: int) -> None:
    """Report closing conditions that are missing or that differ between lists. Exits 1 if there are any.

    The kinds are no_condition, boilerplate, empty_in_one and differ.
    """
    report = _read_sources().check_conditions()
    say_json(report)
    _say_check(report, limit)
    if report["tasks"]:
        raise SystemExit(1)


@contextmanager
def _file_errors(advice: str = "") -> Iterator[None]:
    try:
        yield
    except BadList as error:
        raise BadInput(f"{error}{advice}") from error
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from error


def _read_sources() -> Sources:
    with read() as record, BadInput.instead_of(BadList):
        return Sources(record)


def _require_operator(decision: Event) -> None:
    """Refuses first, since the files and the events that go with a decision would pass as upkeep."""
    if refusal := why_refused(decision):
        raise Failure(refusal)


def _task_at_hand() -> str:
    return os.environ.get("OPS_TASK_ID", "") if speaker() else ""


def _without_task_at_hand(news: list[TaskListed], tasks: dict[str, Task]) -> list[TaskListed]:
    """Through a list, a worker could close its own task or one above it, or take a check away."""
    own, task_id = set(), _task_at_hand()
    while task_id and task_id not in own:
        own.add(task_id)
        task_id = tasks[task_id].parent_task if task_id in tasks else ""
    for task_id in (event.task for event in news if event.task in own):
        warn(f"What the list says of {task_id} is left for a later import: it bears on the task at hand.")
    return [event for event in news if event.task not in own]


def _record_list(registration: ListRegistered, file: ListFile | None) -> tuple[list[TaskListed], set[str]]:
    """Publishes what has changed in a list. Returns those events, and which of their tasks were known."""
    with read() as record:
        before = {task.id: task for task in record.rows(Task)}
    # With no service, an earlier import may still be queued, and the record is no guide to what is news.
    everything = find_service(Home.find()) is None
    news = changes_in(registration, file, before.values(), everything=everything)
    news = _without_task_at_hand(news, before)
    if write(registration, *news) and file:
        with read() as record:
            changed = [(before.get(event.task), record.get(Task, event.task)) for event in news]
            same_ids = sharing_ids(record.open(TaskList))
        remarks = [
            each
            for old, new in changed
            if new
            for each in without_effect(old, new, registration.name, same_ids)
        ]
        for remark in remarks[:MAX_REMARKS]:
            warn(one_line(remark))
        if len(remarks) > MAX_REMARKS:
            warn(f"{len(remarks) - MAX_REMARKS:,} more edits have no effect: see `tasks show ID`.")
    return news, {event.task for event in news if event.task in before}


def _some(words: list[str]) -> str:
    more = f" and {len(words) - 10:,} more" if len(words) > 10 else ""
    return ", ".join(word[:80] for word in words[:10]) + more


def _update_files(sources: Sources, texts: dict[str, str]) -> dict[str, str]:
    """Back up and rewrite the files that change, and import them again. Returns the backups."""
    changed = {name: text for name, text in texts.items() if text != sources.files[name].text}
    with _file_errors():
        backups = {name: str(sources.files[name].replace_with(text)) for name, text in changed.items()}
        for name in changed:
            each = sources.lists[name]
            registration = ListRegistered(
                name=name, path=each.path, day_first=each.day_first, same_ids=each.same_ids
            )
            _record_list(registration, ListFile(Path(each.path), each.day_first))
    return backups


def _say_check(report: View, limit: int) -> None:
    lists = ", ".join(f"{name} ({count:,})" for name, count in report["sources"].items()) or "none"
    say(f"Examined {report['examined']:,} tasks, {report['open']:,} of them open. Lists read: {lists}.")
    for problem in PROBLEMS:
        say(f"\n{_HEADINGS[problem]}: {report[problem]:,}")
        rows = [row for row in report["tasks"] if row["problem"] == problem]
        rows.sort(key=lambda row: not row["open"])
        if rows[:limit]:
            columns = ["id", "open", "subject"] + ([] if problem == "no_condition" else ["conditions"])
            say_rows([row | {"conditions": _in_words(row)} for row in rows[:limit]], columns)
        if len(rows) > limit > 0:
            say(f"and {len(rows) - limit:,} more")
    say("\nOldest open tasks")
    say_rows(report["oldest_open"], ["id", "since", "subject"], empty="None is open.")


def _in_words(row: View) -> str:
    return " | ".join(f"{name}: {condition or '(empty)'}" for name, condition in row["conditions"].items())


def _say_diff(sources: Sources, fills: list[Fill]) -> None:
    for name, file in sources.files.items():
        if own := [fill for fill in fills if fill.source == name]:
            say(f"--- {name} ({file.path})")
        for fill in own:
            say(one_line(f"+ {fill.task} {fill.field}: {fill.value}") + f"  (from {fill.taken_from})")


def _say_files(paths: dict[str, str], what: str) -> None:
    for name, path in paths.items():
        say(f"{name} {what} {path}")


COMMANDS = (import_list, forget, check, sync, settle)
