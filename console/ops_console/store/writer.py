"""The service's connection: the only one that writes to a home's record."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path

import aiosqlite

from ops_bus.events import codec
from ops_console.kernel import World
from ops_console.kernel.fold import LogEntry
from ops_console.store.record import Record
from ops_console.store.schema import MIGRATIONS, migrate, version_of
from ops_console.store.transaction import Statements, StreamMark, statements

_TUNING = """
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -32768;
    PRAGMA wal_autocheckpoint = 10000;
    PRAGMA journal_size_limit = 67108864;
"""
_DURABLE = {codec.tag_of(kind) for kind in codec.event_types() if kind.is_durable}


def needs_migration(path: Path) -> bool:
    """Raises BadRecord. It only reads: even closing a writable connection can change the file."""
    with Record.at(path) as record:
        return version_of(record.connection, path) < len(MIGRATIONS)


def create_or_migrate(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as connection:
        migrate(connection, path)
        connection.execute("PRAGMA journal_mode = WAL")


class Writer:
    """Commits one transaction at a time, off the event loop's thread."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection
        self._turn = asyncio.Lock()
        self._syncs = False

    async def commit(self, world: World, entries: Sequence[LogEntry], mark: StreamMark) -> None:
        is_durable = any(entry.type in _DURABLE for entry in entries)
        await self.write(statements(world, entries, mark), sync=is_durable)
        world.memory.committed()

    async def write(self, transaction: Statements, *, sync: bool = False) -> None:
        """All of it or none. With `sync`, it and all before it survive a power cut."""
        async with self._turn:
            if sync != self._syncs:
                await self._connection.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
                self._syncs = sync
            try:
                for sql, values in transaction:
                    await self._connection.executemany(sql, values)
                await self._connection.commit()
            except BaseException:
                await self._connection.rollback()
                raise


@asynccontextmanager
async def open_writer(path: Path) -> AsyncIterator[Writer]:
    create_or_migrate(path)
    async with aiosqlite.connect(path, timeout=60) as connection:
        await connection.executescript(_TUNING)
        yield Writer(connection)
