"""`backup`: copying the record, comparing copies, and restoring one."""

import signal
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import click

from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_console.backup.comparing import compare
from ops_console.backup.copies import BadBackup, create_backup, open_backup
from ops_console.backup.restoring import CannotRestore, restore
from ops_console.cli.access import read
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import FILE, group
from ops_console.cli.output import print_result, say, say_json, say_table, warn
from ops_console.queries.views import fields


@group("backup", "backup create", "backup diff old.db new.db", "backup restore old.db")
def backup() -> None:
    """Copy the record, compare copies, and restore one. Copies hold no config, output or checkpoints."""
    # To die at once would leave half a copy behind.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
            click.get_current_context().call_on_close(partial(signal.signal, number, signal.SIG_DFL))


@backup.subcommand("create", "backup create", "backup create /mnt/safe/ops.db")
@click.argument("to", type=click.Path(), required=False)
@BadInput.instead_of(BadBackup)
def create(to: str | None) -> None:
    """Copy the record to the file or folder TO, or into the home, and print the copy's path.

    The service may be running.
    """
    if to and to.endswith(("/", "/.")) and not Path(to).is_dir():  # It may be a disk that is not mounted.
        raise BadInput(f"there is no folder {to}: create or mount it first")
    path = create_backup(Home.find(), to=Path(to) if to else None)
    if path is None:
        raise Failure(f"there is no record in {Home.find().folder} yet: `ops-console up` begins one")
    print_result({"path": str(path), "bytes": path.stat().st_size}, str(path))


@backup.subcommand("diff", "backup diff old.db new.db", "backup diff old.db")
@click.argument("earlier", metavar="A", type=FILE)
@click.argument("later", metavar="[B]", type=FILE, required=False)
@BadInput.instead_of(BadBackup)
def diff(earlier: Path, later: Path | None) -> None:
    """Count the records and labels added, changed and lost from A to B, or to now. Exits 1 on a loss."""
    with open_backup(earlier) as first, open_backup(later) if later else read() as second:
        found = compare(first, second)
    say_json(found)
    kinds = {f"records: {table}": changes for table, changes in found.by_kind.items()}
    _say_counts({"records": found.records, **kinds, "labels": found.labels}, "added changed lost unchanged")
    if found.records.lost or found.labels.lost:
        raise Failure(f"{found.records.lost} records and {found.labels.lost} labels were lost")


@backup.subcommand("restore", "backup restore old.db")
@click.argument("path", metavar="BACKUP", type=FILE)
@BadInput.instead_of(BadBackup)
@Failure.instead_of(CannotRestore)
def restore_backup(path: Path) -> None:
    """Merge BACKUP into this home, or rebuild an empty or damaged home whose service is stopped.

    A merge adds what the home lacks, keeps the higher-ranked label and alerts nobody. Open runs come back
    `unknown` and open tasks `blocked`; only a rebuild brings back watched runs' turns. Exits 1 if anything
    was lost, invented or duplicated.
    """
    done = restore(Home.find(), path, _write)
    counts = {name: each for name, each in (("records", done.records), ("labels", done.labels)) if each}
    say_json(done)
    if counts:
        say(f"{done.how.capitalize()} {Home.find().database} from {path}.")
        _say_counts(counts, "restored already_present lost invented duplicated")
        if done.previous:
            say(f"The record as it was before is in {done.previous}")
    if done.lists:
        say(f"Task lists that are registered again: {', '.join(done.lists)}")
    if done.tasks_blocked:
        warn(
            f"Tasks that were open ({done.tasks_blocked:,}) are blocked, since they may have been done after "
            "the backup. Import their list again, or retry them: `ops-console tasks list --state blocked`."
        )
    if done.runs_without_events:
        warn(
            f"Runs that were watched live ({done.runs_without_events:,}) come back without their turns and "
            "heartbeats. Keep the backup: a restore into an empty, stopped home brings back its whole log."
        )
    if not counts:
        warn("Queued: it is applied once the service runs (`ops-console up`). `backup diff` then checks it.")
    if not all(each.is_clean for each in counts.values()):
        raise Failure("the restore is not complete: see what was lost, invented or duplicated")


def _write(events: Iterable[Event]) -> bool:
    from ops_console.publishing import Publisher

    with Publisher(Home.find()) as publisher:
        applied, refusals = publisher.write(events)
    for refusal in refusals[:10]:
        warn(f"Refused: {refusal}")
    return applied


def _say_counts(parts: dict[str, Any], columns: str) -> None:
    cells = [[name, *fields(part, columns).values()] for name, part in parts.items()]
    say_table(["", *(column.replace("_", " ").upper() for column in columns.split())], cells)
    for name in ("records", "labels"):
        if lost := parts[name].lost_ids[:20]:
            say(f"Lost {name}: {', '.join(lost)}{', …' if parts[name].lost > len(lost) else ''}")
