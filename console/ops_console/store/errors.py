"""The record's errors. They have a module of their own, so that catching them imports no rule."""

import sqlite3
from pathlib import Path

HOW_TO_REBUILD = (
    "run `ops-console down`, then `ops-console backup restore FILE`; "
    "with no backup, move record.db* away, and `ops-console up` rebuilds what the stream has"
)


class BadRecord(Exception):
    """The database cannot be used, and has not been touched."""


class NotFound(LookupError):
    """No row, or more than one, answers to an id."""


RECORD_ERRORS = (BadRecord, sqlite3.DatabaseError)


def unusable(path: Path | str, error: BaseException) -> BadRecord:
    """SQLite's error, with advice on how to mend it."""
    if isinstance(error, sqlite3.OperationalError):
        return BadRecord(f"{path}: {error}; check that its disk has room and can be written to")
    return BadRecord(f"{path} is damaged: {' '.join(str(error).split())}; {HOW_TO_REBUILD}")


def explained(path: Path | str, error: Exception) -> Exception:
    """The error, or the first of a group. One of SQLite's gets the advice of `unusable`."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return unusable(path, error) if isinstance(error, sqlite3.DatabaseError) else error
