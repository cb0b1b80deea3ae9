"""The record as a whole file: copying it, checking it for damage, and putting a copy in its place."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ops_agents.atomic import PRIVATE, Draft
from ops_console.store.errors import BadRecord
from ops_console.store.record import Record
from ops_console.store.schema import open_read_only

_DISPOSABLE = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16384;"


def copy_record(source: Path, target: Path) -> None:
    """The copy appears whole or not at all, and is private to the user."""
    with Record(open_read_only(source)) as original:
        copy_open_record(original, target)


def copy_open_record(original: Record, target: Path) -> None:
    with Draft(target, PRIVATE) as draft, closing(sqlite3.connect(draft.name)) as copy:
        original.connection.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")  # One file, readable on read-only media.
        if damage := Record(copy).damage():  # It could not be restored, and would push sound ones out.
            raise sqlite3.DatabaseError(f"it is damaged ({damage})")


def replace_record(path: Path, *, source: Path, keep_as: Path) -> None:
    """Puts a copy of `source` at `path`. What was there moves to `keep_as`, with its write-ahead log."""
    staged = keep_as.with_name(".rebuilt.db")
    copy_record(source, staged)
    for suffix in ("", "-wal", "-shm"):
        if (old := Path(f"{path}{suffix}")).exists():
            old.replace(f"{keep_as}{suffix}")
    staged.replace(path)


@contextmanager
def temporary_record() -> Iterator[Record]:
    """An empty record to commit to. It is on disk, since it may outgrow memory, and is deleted afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="ops-replay-") as folder,
        Record.scratch(Path(folder) / "scratch.db") as record,
    ):
        record.connection.executescript(_DISPOSABLE)
        yield record


def open_checked(path: Path) -> Record:
    """Like `Record.at`, but raises BadRecord unless the file holds a whole, undamaged record."""
    record = Record.at(path)
    try:
        (_, _, file) = record.connection.execute("PRAGMA database_list").fetchone()
        if file:
            record.clock()
            fault = f"it is damaged ({damage})" if (damage := record.damage()) else ""
        else:  # `Record.at` has stood an empty one in for it.
            fault = "it holds no record of ops-console"
    except sqlite3.DatabaseError as error:
        fault = str(error)
    if fault:
        record.connection.close()
        raise BadRecord(fault)
    return record


def is_damaged(path: Path) -> bool:
    """False for an absent file. Raises for one that is locked, unreadable or from a newer version."""
    try:
        with Record.at(path) as record:
            return bool(record.damage())
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        return True
    except BadRecord as error:
        if error.__cause__ is None:  # SQLite had no complaint: the format is newer.
            raise
        return True
