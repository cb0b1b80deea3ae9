"""Folds what arrives, and keeps the record in step with one transaction for each batch."""

import asyncio
import sqlite3

from ops_bus.client.link import LINK_ERRORS
from ops_console.health import Health
from ops_console.kernel import World
from ops_console.kernel.fold import LogEntry, fold_message
from ops_console.rules.book import BOOK
from ops_console.service.log_reader import LogReader
from ops_console.store.record import Record
from ops_console.store.writer import Writer

MAX_BATCH = 8000  # Events. Folding holds up the event loop, and with it the ticks.


class Committer:
    """Holds the world, and commits it with the position in the stream up to which it is folded."""

    def __init__(self, record: Record, writer: Writer, health: Health) -> None:
        self.record = record
        self.world = World(BOOK, record, record.clock())
        self.mark = record.stream_mark()
        self.is_stuck = False  # The record cannot be written.
        self._writer, self._health = writer, health
        self._committed = asyncio.Event()

    async def advance(self, reader: LogReader) -> list[LogEntry]:
        """Fold and commit what has arrived."""
        entries: list[LogEntry] = []
        try:
            with self.record.snapshot():  # One read lock, instead of one for each row looked up.
                while len(entries) < MAX_BATCH and (message := await reader.take()):
                    subject, payload, self.mark, follows_hole = message
                    timestamp = self.mark.stamp / 1e9
                    if follows_hole:  # Heartbeats may have gone with it, so its time counts against nobody.
                        self.world.heard = timestamp
                    entries += fold_message(self.world, subject, payload, timestamp)
            await reader.pull()  # The next batch arrives while this one is written.
        except LINK_ERRORS:
            await self._commit(entries)  # The world has moved already.
            raise
        await self._commit(entries)
        return entries

    def announce_commit(self) -> None:
        self._committed.set()
        self._committed = asyncio.Event()

    async def next_commit(self) -> None:
        await self._committed.wait()

    async def _commit(self, entries: list[LogEntry]) -> None:
        """On a full disk this waits. The events are safe in the stream, and no effect runs meanwhile."""
        while True:
            try:
                await self._writer.commit(self.world, entries, self.mark)
                self.is_stuck = False
                return self._health.mend("record")
            except sqlite3.OperationalError as error:
                self.is_stuck = True
                trouble = f"not watching: cannot write the record ({error}); free some room on its disk"
                self._health.report("record", trouble)
                await self._writer.rollback()
                await asyncio.sleep(1)
