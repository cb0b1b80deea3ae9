"""The record's errors. They have a module of their own, so that catching them imports no rule."""

import sqlite3
from pathlib import Path


class BadRecord(Exception):
    """The database cannot be used, and has not been touched."""


class NotFound(LookupError):
    """No row, or more than one, answers to an id."""


RECORD_ERRORS = (BadRecord, sqlite3.DatabaseError)


def unusable(path: Path | str, error: BaseException) -> BadRecord:
    """SQLite's error, with advice on how to mend it."""
    if isinstance(error, sqlite3.OperationalError):
        return BadRecord(f"{path}: {error}; check that its disk has room and can be written to")
    return BadRecord(
        f"{path} is damaged: {error}; after `ops-console down`, `ops-console backup restore` can rebuild it"
    )


def explained(path: Path, error: Exception) -> Exception:
    """The error, or the first of a group. One of SQLite's gets the advice of `unusable`."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return unusable(path, error) if isinstance(error, sqlite3.DatabaseError) else error
