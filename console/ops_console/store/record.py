"""Reading the record. It works with everything stopped, and an absent record reads as empty."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import Any, Self

import msgspec

from ops_bus.config.schema import Config, config_from
from ops_console.kernel import Row, World
from ops_console.kernel.bookkeeping import Policy
from ops_console.kernel.fold import LogEntry
from ops_console.kernel.memory import ArchiveError, R
from ops_console.kernel.row import Key
from ops_console.kernel.world import Clock
from ops_console.store import charges, packs
from ops_console.store.charge_columns import CHARGE
from ops_console.store.compression import is_intact
from ops_console.store.errors import BadRecord, NotFound, unusable
from ops_console.store.schema import PACKS_SINCE, migrate, open_read_only, version_of
from ops_console.store.transaction import Statements, StreamMark, statements


class UnreadableRow(BadRecord, ArchiveError):
    """The fold stops at this, and commands say it."""


class Record:
    """A connection to the record, through which its rows and its log are read."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._is_migrated = False

    @classmethod
    def at(cls, path: Path) -> Self:
        """Read-only. If there is no record yet, this stays empty: open it again later."""
        if path.exists():
            connection = open_read_only(path)
            if version_of(connection, path):
                return cls(connection)
            connection.close()
        return cls.scratch()

    @classmethod
    def scratch(cls, path: Path | str = ":memory:") -> Self:
        """A new record to write to with `commit`."""
        connection = sqlite3.connect(path, check_same_thread=False)
        migrate(connection, path)
        return cls(connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Every read inside sees the same commit."""
        self.connection.execute("SAVEPOINT snapshot")
        try:
            yield
        finally:
            self.connection.execute("RELEASE snapshot")

    def commit(self, world: World, entries: Sequence[LogEntry] = ()) -> None:
        """For scratch records. The service commits the same statements through `Writer`."""
        self.write(statements(world, entries, StreamMark()))
        world.memory.committed()

    def write(self, transaction: Statements) -> None:
        with self.connection:
            for sql, values in transaction:
                self.connection.executemany(sql, values)

    def scalar(self, sql: str, *values: object) -> Any:
        """The one value that a query gives."""
        return self.connection.execute(sql, values).fetchone()[0]

    def clock(self) -> Clock:
        return Clock(*self.connection.execute("SELECT position, now, watch, heard FROM cursor").fetchone())

    def stream_mark(self) -> StreamMark:
        return StreamMark(*self.connection.execute("SELECT sequence, stamp FROM cursor").fetchone())

    def damage(self) -> str:
        """The first fault in the file, or nothing. SQLite's quick check does not look inside a pack."""
        if (verdict := self.scalar("PRAGMA quick_check(1)")) != "ok":
            return str(verdict)
        for table in ("event_packs", "charge_packs") if self._has_packs() else ():
            for number, data in self.connection.execute(f"SELECT number, CAST(data AS BLOB) FROM {table}"):
                if not is_intact(data):
                    return f"pack {number} of {table} cannot be read"
        return ""

    def interrupt(self) -> None:
        """Ends the query that another thread has under way."""
        self.connection.interrupt()

    def policy(self) -> Config:
        applied = self.get(Policy, "policy")
        return config_from(applied.settings if applied else {})

    def get(self, kind: type[R], row_id: str) -> R | None:
        try:
            if self._is_in_charges(kind):
                return charges.get(self.connection, kind, row_id)
            sql = "SELECT data FROM rows WHERE kind = ? AND id = ?"
            found = self.connection.execute(sql, (kind.table, row_id)).fetchone()
            return _decode(kind, found[0]) if found else None
        except (sqlite3.Error, msgspec.DecodeError) as error:
            raise UnreadableRow(*unusable("the record", error).args) from error

    def find(self, kind: type[R], typed: str) -> R:
        """The row with this id, or the only one whose id starts so. Raises NotFound."""
        if row := self.get(kind, typed):
            return row
        sql = "SELECT id FROM rows WHERE kind = ? AND id > ? AND id < ? LIMIT 4"
        found = self.connection.execute(sql, (kind.table, typed, typed + "\U0010ffff"))
        ids = [row_id for (row_id,) in found]
        if typed and len(ids) == 1:
            return self.find(kind, ids[0])
        if typed and ids:
            raise NotFound(f"{typed!r} could be more than one {kind.table}: {', '.join(ids)}")
        raise NotFound(f"there is no {kind.table} {typed!r}")

    def open(self, kind: type[R]) -> list[R]:
        """The open rows of a kind, oldest first."""
        sql = "SELECT data FROM rows INDEXED BY rows_resident WHERE kind = ? AND resident ORDER BY at"
        rows = (_decode(kind, data) for (data,) in self.connection.execute(sql, (kind.table,)))
        return [row for row in rows if row.is_open]

    def rows(
        self,
        kind: type[R],
        *,
        state: str | Collection[str] = (),
        parent: str = "",
        since: float | None = None,
        until: float | None = None,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> Iterator[R]:
        """Rows in order of `at`, from `since` and before `until`."""
        if self._is_in_charges(kind):
            found = charges.between(self.connection, kind, since, until)
            return islice(reversed(found) if newest_first else found, 0 if state or parent else limit)
        states = [each for each in ([state] if isinstance(state, str) else state) if each]
        marks = ", ".join("?" * len(states))
        # The `!= ''` terms let SQLite use its partial indexes.
        terms: list[tuple[str, list[Any], bool]] = [
            ("kind = ?", [kind.table], True),
            (f"state != '' AND state IN ({marks})", states, bool(states)),
            ("parent != '' AND parent = ?", [parent], bool(parent)),
            ("at >= ?", [since], since is not None),
            ("at < ?", [until], until is not None),
        ]
        index = "rows_by_parent" if parent else "rows_by_state" if states else "rows_by_time"
        where = " AND ".join(sql for sql, _, wanted in terms if wanted)
        values = [value for _, each, wanted in terms if wanted for value in each]
        order = "at DESC, rowid DESC" if newest_first else "at, rowid"
        sql = f"SELECT data FROM rows INDEXED BY {index} WHERE {where} ORDER BY {order} LIMIT ?"
        return self.select(kind, sql, *values, -1 if limit is None else limit)

    def select(self, kind: type[R], sql: str, *values: object) -> Iterator[R]:
        """The rows whose `data` a query gives."""
        return (_decode(kind, data) for (data,) in self.connection.execute(sql, values))

    def count(self, kind: type[Row]) -> int:
        if self._is_in_charges(kind):
            return sum(1 for _ in self.rows(kind))
        return int(self.scalar("SELECT count(*) FROM rows WHERE kind = ?", kind.table))

    def count_by_state(self, kind: type[Row]) -> dict[str, int]:
        sql = "SELECT state, count(*) FROM rows WHERE kind = ? AND state != '' GROUP BY state"
        return dict(self.connection.execute(sql, (kind.table,)))

    def resident(self) -> Iterator[Row]:
        """The rows that the fold keeps in memory, of every kind."""
        from ops_console.rules.book import BOOK  # Slow, and most commands need few rules.

        for table, data in self.connection.execute("SELECT kind, data FROM rows WHERE resident"):
            yield _decode(BOOK.rows[table], data)

    def dated_since(self, moment: float) -> Iterator[Key]:
        from ops_console.rules.book import BOOK

        for table, kind in BOOK.rows.items():
            sql = "SELECT id FROM rows WHERE kind = ? AND at >= ?"
            yield from ((kind, row_id) for (row_id,) in self.connection.execute(sql, (table, moment)))
        yield from ((type(row), row.id) for row in self.rows(BOOK.rows[CHARGE], since=moment))

    def entries(
        self, *, run: str | None = None, types: Collection[str] = (), after: int = 0
    ) -> Iterator[LogEntry]:
        """The log after a position: all of it, or only the events of one run or of some types."""
        where, values = ("run = ? AND ", [run]) if run else ("", [])
        if types:
            where += f"type IN ({', '.join('?' * len(types))}) AND "
            values += types
        sql = f"SELECT * FROM events WHERE {where}position > ? ORDER BY position"
        unpacked = packs.as_entries(self.connection.execute(sql, (*values, after)))
        return chain(self.packed_entries(run=run, types=types, after=after), unpacked)

    def packed_entries(
        self, *, run: str | None = None, types: Collection[str] = (), after: int = 0, through: float = inf
    ) -> Iterator[LogEntry]:
        """The old part of the log, which has left the table `events`.

        Begin the query of that table first. It holds both to one commit, so no pruning can come between them.
        """
        if after >= through or not self._has_packs():
            return iter(())
        return packs.entries(self.connection, run, types, after, through)

    def packed_until(self, position: int) -> float | None:
        """When the packed stretch that has this position ends."""
        return packs.end_of_stretch(self.connection, position) if self._has_packs() else None

    def _is_in_charges(self, kind: type[Row]) -> bool:
        return kind.table == CHARGE and self._has_packs()

    def _has_packs(self) -> bool:
        """A no is not remembered, since a service may migrate the record while this has it open."""
        self._is_migrated = self._is_migrated or self.scalar("PRAGMA user_version") >= PACKS_SINCE
        return self._is_migrated


def _decode(kind: type[R], data: str) -> R:
    try:
        row: R = _decoder(kind).decode(data)
    except (msgspec.DecodeError, TypeError) as error:
        raise UnreadableRow(*unusable("the record", error).args) from error
    return row


@cache
def _decoder(kind: type[Row]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind)
