"""A backup is a copy of the record: one SQLite file, consistent whatever the service is doing."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ops_agents.atomic import PRIVATE, Draft
from ops_bus.config.audit import AuditTable
from ops_bus.config.file import BadConfig, read_config
from ops_bus.home import Home
from ops_console.store.errors import BadRecord
from ops_console.store.record import Record

Occasion = Literal["manual", "audit", "migration", "pruning", "restore"]

MONTHS_KEPT = 12


class BadBackup(ValueError):
    """A file that is not a backup, or a place where none can be written."""


def create_backup(home: Home, occasion: Occasion = "manual", *, to: Path | None = None) -> Path | None:
    """None if the home has no record yet. Raises BadBackup, and then has left nothing behind."""
    if not home.database.exists():
        return None
    try:
        folder = to if to and to.is_dir() else None if to else home.subfolder("backups")
        target = folder / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}Z-{occasion}.db" if folder else to
        assert target is not None
        if target.exists():
            raise BadBackup(f"{target} exists, and a backup never overwrites a file")
        copy_record(home.database, target)
    except (OSError, sqlite3.Error) as error:
        raise BadBackup(f"cannot back {home.database} up to {to or 'its home'}: {error}") from error
    if occasion not in ("manual", "restore"):  # The oldest may be the very one that is being restored.
        _thin_out(target.parent, _kept_backups(home))
    return target


def copy_record(source: Path, target: Path) -> None:
    """The copy appears whole or not at all, and is private to the user."""
    with (
        Draft(target, PRIVATE) as draft,
        closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as original,
        closing(sqlite3.connect(draft)) as copy,
    ):
        original.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")  # One file, readable on read-only media.


def open_backup(path: Path) -> Record:
    """Read-only, and checked. Raises BadBackup."""
    try:
        record = Record.at(path)
    except BadRecord as error:
        raise BadBackup(f"{path} is not a usable backup: {error.__cause__ or error}") from error
    except sqlite3.Error as error:
        raise BadBackup(f"{path} cannot be opened: {error}") from error
    if fault := _fault_of(record):
        record.connection.close()
        raise BadBackup(f"{path} is not a usable backup: {fault}")
    return record


def _fault_of(record: Record) -> str:
    try:
        (_, _, file) = record.connection.execute("PRAGMA database_list").fetchone()
        if not file:  # `Record.at` has stood an empty one in for it.
            return "it holds no record of ops-console"
        record.clock()
        (verdict,) = record.connection.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    return "" if verdict == "ok" else f"it is damaged ({verdict})"


def _kept_backups(home: Home) -> int:
    try:
        return read_config(home.config).audit.keep_backups
    except BadConfig:
        return AuditTable().keep_backups


def _thin_out(folder: Path, keep: int) -> None:
    """The first of each month stays, since a loss may go unnoticed for longer than the newest reach back."""
    automatic = sorted(path for path in folder.glob("????-??-??T*Z-*.db") if "-manual" not in path.name)
    first_of_month = {path.name[:7]: path for path in reversed(automatic)}
    for path in set(automatic[:-keep]) - set(sorted(first_of_month.values())[-MONTHS_KEPT:]):
        path.unlink(missing_ok=True)
