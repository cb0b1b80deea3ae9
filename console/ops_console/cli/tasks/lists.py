"""Importing task lists, and bringing them into line with each other."""

from pathlib import Path

import click

from ops_bus.events.tasks import ListRegistered, TaskEdited
from ops_console.cli.access import read, write
from ops_console.cli.completion import ids_of
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import NAME, examples, json_option
from ops_console.cli.output import print_json, say, warn
from ops_console.cli.tasks.copies import write_copies
from ops_console.cli.tasks.sources import Sources, file_errors, read_sources, record_list, update_files
from ops_console.rules.tasks.lists import TaskList
from ops_console.task_lists.comparing import CONSOLE, Fill, fills_for, problem_of, texts_with
from ops_console.task_lists.files import ListFile
from ops_console.text import one_line


@click.command("import", epilog=examples("tasks import backlog.csv --source backlog"))
@click.argument("path", metavar="FILE", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
@click.option("--source", "name", type=NAME, required=True, help="The list's name.")
@click.option(
    "--day-first/--month-first", default=None, help="How to read 01/02/2026, if the file does not show it."
)
@json_option
def import_list(path: Path, name: str, day_first: bool | None, as_json: bool) -> None:
    """Read a CSV, JSON or JSON Lines list, and register it. Tasks are matched by id."""
    with read() as record:
        others = {each.path: each.id for each in record.open(TaskList) if each.id != name}
    if name == CONSOLE:
        raise BadInput(f"the name {CONSOLE!r} stands for what is added and edited here: choose another")
    if str(path) in others:
        raise BadInput(f"{path} is registered already, as {others[str(path)]}")
    with file_errors("\nNothing was imported."):
        file = ListFile(path, day_first)
    if file.unknown_states:
        words = one_line(", ".join(sorted(file.unknown_states)))
        warn(f"Unknown states, taken as done with a closing date and as open without: {words}")
    news, known = record_list(ListRegistered(name=name, path=str(path), day_first=day_first), file)
    gone, new = sum(event.listing is None for event in news), len(news) - len(known)
    counts = {
        "new": new,
        "updated": len(known) - gone,
        "unchanged": len(file.entries) - len(news) + gone,
        "gone": gone,
    }
    if as_json:
        print_json({"source": name, "tasks": len(file.entries), **counts})
    else:
        details = ", ".join(f"{count:,} {what}" for what, count in counts.items())
        say(f"{name}: {len(file.entries):,} tasks ({details})")


@click.command(epilog=examples("tasks forget backlog"))
@click.argument("name", metavar="SOURCE", type=NAME)
def forget(name: str) -> None:
    """Stop following a list. Its open tasks that no other list has, and no worker tried, are dropped."""
    with read() as record:
        name = record.find(TaskList, name).id
    record_list(ListRegistered(name=name, path=""), None)
    say(f"{name} is forgotten; its file is untouched.")


@click.command(epilog=examples("tasks sync", "tasks sync --output /tmp/synced", "tasks sync --write"))
@click.option("--output", type=click.Path(path_type=Path), help="A folder for every list, or a file for one.")
@click.option("--write", "in_place", is_flag=True, help="Back up the files, and update them.")
@json_option
def sync(output: Path | None, in_place: bool, as_json: bool) -> None:
    """Fill each list's empty fields from the others.

    It overwrites nothing, and by default only shows a diff.
    """
    if output and in_place:
        raise click.UsageError("give --output or --write, not both")
    sources = read_sources()
    if not sources.files:
        raise Failure("no list is registered: see `ops-console tasks import`")
    fills = [fill for task in sources.tasks for fill in fills_for(task, sources.files, sources.boilerplate)]
    differ = sum(problem_of(task, sources.boilerplate) == "differ" for task in sources.tasks)
    texts = texts_with(sources.files, fills)
    copies = write_copies(sources.files, texts, output) if output else {}
    backups = update_files(sources, texts) if in_place else {}
    if as_json:
        counts = {"filled": len(fills), "differ": differ, "written": bool(copies or backups)}
        print_json(
            counts | {"output": copies, "backups": backups, "fills": [fill._asdict() for fill in fills]}
        )
        return
    _print_diff(sources, fills)
    say(f"Empty fields {'filled' if output or in_place else 'that --write would fill'}: {len(fills):,}")
    if differ:
        say(f"Conditions that differ, left for `tasks settle`: {differ:,}")
    _print_files(copies, "is written to")
    _print_files(backups, "is updated; its backup is")


@click.command(epilog=examples("tasks settle 214 --use backlog", "tasks settle 214 --use console"))
@click.argument("task_id", metavar="ID", shell_complete=ids_of("task"))
@click.option(
    "--use", "winner", required=True, help="The list whose condition is right, or `console` for your edit."
)
@json_option
def settle(task_id: str, winner: str, as_json: bool) -> None:
    """Settle a difference: back up the other lists, and overwrite the task's condition in them."""
    sources = read_sources()
    accounts = next((task for task in sources.tasks if task.id.casefold() == task_id.casefold()), None)
    if accounts is None:
        raise Failure(f"no source has a task {task_id!r}")
    said = accounts.values_of("done_when")
    if winner not in said:
        raise Failure(
            f"{winner} has no condition for task {accounts.id}; these have: {', '.join(said) or 'none'}"
        )
    losers = [name for name in accounts.sources if said.get(name) != said[winner]]
    fills = [Fill(name, accounts.id, "done_when", said[winner], winner) for name in losers if name != CONSOLE]
    edits_here = CONSOLE in losers and CONSOLE in said
    if not fills and not edits_here:
        raise Failure(f"every source agrees on task {accounts.id} already: this would have no effect")
    if edits_here:
        write(TaskEdited(task=accounts.id, done_when=said[winner]))
    backups = update_files(sources, texts_with(sources.files, fills))
    if as_json:
        print_json({"id": accounts.id, "done_when": said[winner], "backups": backups})
    else:
        say(f"{accounts.id} is done when: {one_line(said[winner])}")
        _print_files(backups, "is updated; its backup is")


def _print_diff(sources: Sources, fills: list[Fill]) -> None:
    for name, file in sources.files.items():
        if own := [fill for fill in fills if fill.source == name]:
            say(f"--- {name} ({file.path})")
        for fill in own:
            say(one_line(f"+ {fill.task} {fill.field}: {fill.value}") + f"  (from {fill.taken_from})")


def _print_files(paths: dict[str, str], what: str) -> None:
    for name, path in paths.items():
        say(f"{name} {what} {path}")


COMMANDS = (import_list, forget, sync, settle)
