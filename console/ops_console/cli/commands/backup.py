"""`backup`: copying the record, comparing copies, and restoring one."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_console.backup import BadBackup, compare, create_backup, open_backup
from ops_console.cli.access import read
from ops_console.cli.errors import BadInput, Failure
from ops_console.cli.options import examples, json_option
from ops_console.cli.output import print_json, print_result, print_table, say, warn

_BACKUP = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group("backup", epilog=examples("backup create", "backup diff old.db new.db", "backup restore old.db"))
def command() -> None:
    """Copy the record, compare copies, and bring one back."""


@command.command(epilog=examples("backup create", "backup create /mnt/safe/ops.db"))
@click.argument("to", type=click.Path(path_type=Path), required=False)
@json_option
@BadInput.instead_of(BadBackup)
def create(to: Path | None, as_json: bool) -> None:
    """Copy the record to the file or folder TO, or into the home, and print the copy's path.

    The service may be running.
    """
    path = create_backup(Home.find(), to=to)
    if path is None:
        raise Failure(f"there is no record in {Home.find().folder} yet: `ops-console up` begins one")
    print_result({"path": str(path), "bytes": path.stat().st_size}, str(path), as_json=as_json)


@command.command(epilog=examples("backup diff old.db new.db", "backup diff old.db"))
@click.argument("earlier", metavar="A", type=_BACKUP)
@click.argument("later", metavar="[B]", type=_BACKUP, required=False)
@json_option
@BadInput.instead_of(BadBackup)
def diff(earlier: Path, later: Path | None, as_json: bool) -> None:
    """Count the records and labels added, changed and lost from A to B. Exits 1 on a loss.

    Without B, compares A with the record as it is now.
    """
    with open_backup(earlier) as first, open_backup(later) if later else read() as second:
        found = compare(first, second)
    if as_json:
        print_json(found)
    else:
        kinds = {f"records: {table}": changes for table, changes in found.by_kind.items()}
        parts = {"records": found.records, **kinds, "labels": found.labels}
        _print_counts(parts, ("added", "changed", "lost", "unchanged"))
    if found.has_loss:
        raise Failure(f"{found.records.lost} records and {found.labels.lost} labels were lost")


@command.command(epilog=examples("backup restore old.db"))
@click.argument("path", metavar="BACKUP", type=_BACKUP)
@json_option
def restore(path: Path, as_json: bool) -> None:
    """Merge BACKUP into this home by id, keeping the higher-ranked label. Rebuilds an empty or damaged home.

    Exits 1 if anything was lost, invented or duplicated.
    """
    from ops_console import backup
    from ops_console.publishing import Publisher

    def write(events: Iterable[Event]) -> bool:
        with Publisher(Home.find()) as publisher:
            applied, refusals = publisher.write(events)
        for refusal in refusals[:10]:
            warn(f"Refused: {refusal}")
        return applied

    with BadInput.instead_of(BadBackup), Failure.instead_of(backup.CannotRestore):
        done = backup.restore(Home.find(), path, write)
    counts = {name: each for name, each in (("records", done.records), ("labels", done.labels)) if each}
    if as_json:
        print_json(done)
    elif counts:
        say(f"{done.how.capitalize()} {Home.find().database} from {path}.")
        _print_counts(counts, ("restored", "already_present", "lost", "invented", "duplicated"))
        if done.previous:
            say(f"The record as it was before is in {done.previous}")
    if done.runs_without_events:
        warn(
            f"Runs that were watched live ({done.runs_without_events:,}) come back without their turns and "
            "heartbeats. Keep the backup: a restore into an empty, stopped home brings back its whole log."
        )
    if not counts:
        warn("Queued: it is applied once the service runs (`ops-console up`). `backup diff` then checks it.")
    if not all(each.is_clean for each in counts.values()):
        raise Failure("the restore is not complete: see what was lost, invented or duplicated")


def _print_counts(parts: dict[str, Any], columns: tuple[str, ...]) -> None:
    cells = [[name, *(getattr(part, column) for column in columns)] for name, part in parts.items()]
    print_table(["", *(column.replace("_", " ").upper() for column in columns)], cells)
    for name in ("records", "labels"):
        if lost := parts[name].lost_ids[:20]:
            say(f"Lost {name}: {', '.join(lost)}{', …' if parts[name].lost > len(lost) else ''}")
