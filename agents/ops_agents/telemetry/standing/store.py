"""Keeps the followed runs and their processes through a restart of the sidecar."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from ops_agents.atomic import PRIVATE

T = TypeVar("T")

_SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS kept (kind TEXT, key TEXT, data BLOB, PRIMARY KEY (kind, key));
"""

_log = logging.getLogger(__name__)


class Store:
    """It never raises: without it the receiver works on, and only a restart forgets its runs."""

    def __init__(self, path: Path) -> None:
        self._path, self._trouble = path, ""
        try:
            path.touch(PRIVATE)
            self._database = _opened(path)
        except (OSError, sqlite3.Error) as error:
            self._warn(error)
            self._database = _opened(":memory:")
            with suppress(OSError):
                path.unlink()  # The next start begins a sound one.

    def load(self, kind: type[T]) -> Iterator[T]:
        try:
            with closing(
                self._database.execute("SELECT data FROM kept WHERE kind = ?", [kind.__name__])
            ) as rows:
                found = rows.fetchall()
            yield from (msgspec.msgpack.decode(data, type=kind) for (data,) in found)
        except (sqlite3.Error, msgspec.DecodeError) as error:
            self._warn(error)

    def save(self, changes: Mapping[tuple[type, str], object | None]) -> None:
        """All or none, by kind and key. None removes."""
        try:
            with self._database as database:
                for (kind, key), value in changes.items():
                    if value is None:
                        database.execute("DELETE FROM kept WHERE kind = ? AND key = ?", [kind.__name__, key])
                    else:
                        row = [kind.__name__, key, msgspec.msgpack.encode(value)]
                        database.execute("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", row)
        except sqlite3.Error as error:
            self._warn(error)

    def close(self) -> None:
        self._database.close()

    def _warn(self, error: Exception) -> None:
        if self._trouble != str(error):
            self._trouble = str(error)
            _log.warning("%s: %s; a restart may forget the runs that telemetry has shown", self._path, error)


def _opened(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, check_same_thread=False)
    database.executescript(_SCHEMA)
    return database
