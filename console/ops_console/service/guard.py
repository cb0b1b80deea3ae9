"""Notices when the record is deleted, replaced or damaged under the service, which would go on writing."""

import asyncio
import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from ops_bus.home import Home
from ops_console.store.errors import BadRecord, unusable
from ops_console.store.files import copy_open_record
from ops_console.store.record import Record

_LOOK_EVERY = 0.5
_FIRST_CHECK_WITHIN = 0.3  # Seconds that a start waits for it. A larger record is checked beside the watch.
_REST_PER_WORK = 100  # So that checking a large record takes a hundredth of a core at most.
_LEAST_WORK = 0.005  # Seconds, for opening it.


class RecordGuard:
    """Watches the files behind the service's own connection, `record`."""

    def __init__(self, home: Home, record: Record) -> None:
        self._home, self._record = home, record
        self._files = {path: path.stat() for path in (home.database, Path(f"{home.database}-wal"))}
        self._checking = asyncio.create_task(self._check())

    async def look_first(self) -> None:
        """Raises BadRecord if the first check quickly finds damage."""
        if (await asyncio.wait([self._checking], timeout=_FIRST_CHECK_WITHIN))[0]:
            self._checking.result()

    async def run(self) -> None:
        """Returns never, and raises BadRecord."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._look_for_loss())
            tasks.create_task(self._look_for_damage())

    async def _look_for_loss(self) -> None:
        while True:
            for path, known in self._files.items():
                if not ((found := _status_of(path)) and os.path.samestat(found, known)):
                    raise BadRecord(f"{path} was {'replaced' if found else 'deleted'}; {self._rescue()}")
            await asyncio.sleep(_LOOK_EVERY)

    def _rescue(self) -> str:
        """The open connection still has all of it."""
        try:
            copy = self._home.subfolder("backups") / f"rescued-{time.time_ns()}-manual.db"
            copy_open_record(self._record, copy)
        except (OSError, sqlite3.Error):
            copy = Path("BACKUP")
        return f"run `ops-console down`, `ops-console backup restore {copy}` and `ops-console up`"

    async def _look_for_damage(self) -> None:
        """The file itself changes only at SQLite's checkpoints, or by harm. Harm to its log shows no sign."""
        while True:
            changed_at, seconds = await self._checking
            overdue_at = time.monotonic() + seconds * _REST_PER_WORK * 10
            await asyncio.sleep(max(seconds * _REST_PER_WORK, _LOOK_EVERY))
            while self._changed_at() == changed_at and time.monotonic() < overdue_at:
                await asyncio.sleep(_LOOK_EVERY)
            self._checking = asyncio.create_task(self._check())

    async def _check(self) -> tuple[int, float]:
        """Returns when the file had last changed, and the processor time that the check took."""
        changed_at, seconds = self._changed_at(), 0.0
        with suppress(sqlite3.OperationalError):  # As on a full disk, which the writer reports.
            record = Record.at(self._home.database)
            try:
                damage, seconds = await asyncio.to_thread(_damage_of, record)
            except asyncio.CancelledError:
                with suppress(sqlite3.ProgrammingError):  # It has just finished.
                    record.interrupt()  # Or `down` would wait for the check.
                raise
            if damage:
                raise unusable(self._home.database, sqlite3.DatabaseError(damage))
        return changed_at, max(seconds, _LEAST_WORK)

    def _changed_at(self) -> int:
        status = _status_of(self._home.database)
        return status.st_ctime_ns if status else 0


def _damage_of(record: Record) -> tuple[str, float]:
    began = time.thread_time()
    with record:
        return record.damage(), time.thread_time() - began


def _status_of(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None
