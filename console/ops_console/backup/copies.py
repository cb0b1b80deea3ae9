"""Makes and opens backups, and thins out the automatic ones."""

import sqlite3
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from ops_bus.config.file import BadConfig
from ops_bus.config.service import AuditTable
from ops_bus.home import Home
from ops_console.config import load_config
from ops_console.store.errors import BadRecord
from ops_console.store.files import copy_record, open_checked
from ops_console.store.record import Record

Occasion = Literal["manual", "audit", "migration", "pruning", "restore"]

MONTHS_KEPT = 12
_ABANDONED_AFTER = 3600  # Seconds since an unfinished copy last grew.


class BadBackup(ValueError):
    """A file that is not a backup, or a place where none can be written."""


def create_backup(home: Home, occasion: Occasion = "manual", *, to: Path | None = None) -> Path | None:
    """Copies the record to the file or folder `to`, or into the home, and returns the copy's path.

    Returns None if the home has no record yet. Raises BadBackup, and then has left nothing behind.
    """
    if not home.database.exists():
        return None
    try:
        target = to or home.subfolder("backups")
        if target.is_dir():
            target /= f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}Z-{occasion}.db"
        if target.exists():
            raise BadBackup(f"{target} exists, and a backup never overwrites a file")
        _remove_leftovers(target.parent)
        copy_record(home.database, target)
    except (OSError, sqlite3.Error) as error:
        raise BadBackup(f"cannot back {home.database} up to {to or 'its home'}: {error}") from error
    if occasion not in ("manual", "restore"):  # The oldest may be the very one that is being restored.
        _thin_out(target, _kept_backups(home))
    return target


def open_backup(path: Path) -> Record:
    """Opens it read-only. Raises BadBackup unless it is a whole, undamaged record."""
    try:
        return open_checked(path)
    except BadRecord as error:
        raise BadBackup(f"{path} is not a usable backup: {error.__cause__ or error}") from error
    except sqlite3.Error as error:
        raise BadBackup(f"{path} cannot be opened: {error}") from error


def _remove_leftovers(folder: Path) -> None:
    """Of backups that a kill or a power cut ended. Their names are those of `Draft`."""
    for draft in folder.glob(f".{'[0-9a-f]' * 12}.partial*"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                draft.unlink()


def _kept_backups(home: Home) -> int:
    try:
        return load_config(home.config).audit.keep_backups
    except BadConfig:
        return AuditTable().keep_backups


def _thin_out(newest: Path, keep: int) -> None:
    """The first of each month stays, since a loss may go unnoticed for longer than the newest reach back.

    One dated after the newest neither counts nor goes: either the clock was wrong then, or it is now.
    """
    dated = (path for path in newest.parent.glob("????-??-??T*Z-*.db") if path.name <= newest.name)
    automatic = sorted(path for path in dated if "-manual" not in path.name)
    first_of_month = {path.name[:7]: path for path in reversed(automatic)}
    for path in set(automatic[:-keep]) - set(sorted(first_of_month.values())[-MONTHS_KEPT:]):
        path.unlink(missing_ok=True)
