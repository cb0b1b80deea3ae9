"""Reads the log from a mark, folds it, and commits each batch with its mark in one transaction.

It pulls by hand: nats-py's `fetch` is a third as fast, and its ordered consumer does not push back.
"""

import asyncio
import sqlite3
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from msgspec import Struct
from nats.aio.msg import Msg
from nats.aio.subscription import Subscription
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy

from ops_bus.client.link import LINK_ERRORS, BusDown, Link
from ops_bus.events import codec
from ops_bus.events.remasking import without_known_values
from ops_bus.subjects import STREAM
from ops_console.health import Health
from ops_console.kernel import World
from ops_console.kernel.fold import LogEntry, fold_message
from ops_console.rules.book import BOOK
from ops_console.store.record import Record
from ops_console.store.transaction import StreamMark
from ops_console.store.writer import Writer

MAX_WINDOW = 10_000  # Messages asked for and not yet taken,
WINDOW_BYTES = 8 * 2**20  # or fewer, if they are large,
CALM_WINDOW = 500  # or if there is no backlog, since the size of what comes next is unknown.
NEW_LEADER_LAG = 2.0  # Seconds in which a cluster's new leader stores what the old one had committed.

MAX_BATCH = 8000  # Events. Folding holds up the event loop, and with it the ticks.


class StreamMessage(Struct, frozen=True, gc=False):
    """A message of the log, with its place in the stream."""

    subject: str
    payload: bytes
    mark: StreamMark
    follows_hole: bool  # Messages before it were lost.


class LogReader:
    """Reads the log over one connection, and notices when it is no longer the stream that was marked.

    After BusDown, make a new one from the last mark committed.
    """

    def __init__(self, link: Link, mark: StreamMark, on_break: Callable[[str], Awaitable[None]]) -> None:
        self.backlog = 0  # Messages known to follow the latest taken, on the server or here.
        self.is_new_stream = False
        self._link, self._mark, self._on_break = link, mark, on_break
        self._arrived: deque[Msg] = deque()
        self._has_arrived = asyncio.Event()
        self._inbox = self._pull_subject = ""
        self._asked = self._taken = 0
        self._largest = WINDOW_BYTES // 64
        self._subscription: Subscription | None = None
        self._broken_at, self._old_through = StreamMark(), 0
        self._enough = 1

    async def open(self) -> None:
        held = await self._link.jsm(timeout=5).stream_info(STREAM)
        if held.state.last_seq < self._mark.sequence and (held.config.num_replicas or 1) > 1:
            await asyncio.sleep(NEW_LEADER_LAG)
            held = await self._link.jsm(timeout=5).stream_info(STREAM)
        self.is_new_stream = held.state.last_seq == 0
        if held.state.last_seq < self._mark.sequence:
            await self._start_over("ends before the last message read")
        else:
            # The marked message comes again, to be checked on the very replica that feeds us.
            await self._read_from(max(self._mark.sequence, 1))

    async def _start_over(self, sign: str) -> None:
        reason = f"the stream was deleted or restored, and {sign}, so events not yet read may be lost"
        await self._on_break(reason)
        held = (await self._link.jsm(timeout=5).stream_info(STREAM)).state
        self._broken_at, self._old_through = self._mark, held.last_seq
        self._mark = StreamMark(max(held.first_seq - 1, 0))
        await self._read_from(self._mark.sequence + 1)

    async def _read_from(self, sequence: int) -> None:
        settings = ConsumerConfig(
            ack_policy=AckPolicy.NONE,  # The position is committed with the rows, in SQLite.
            deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
            opt_start_seq=sequence,
            inactive_threshold=60,
            mem_storage=True,
            num_replicas=1,
        )
        consumer = await self._link.jsm(timeout=5).add_consumer(STREAM, settings)
        self._pull_subject = f"$JS.API.CONSUMER.MSG.NEXT.{STREAM}.{consumer.name}"
        if self._subscription:
            await self._subscription.unsubscribe()
        self._inbox = self._link.new_inbox()
        self._arrived.clear()
        self._asked = self._taken = self.backlog = 0
        self._subscription = await self._link.subscribe(self._inbox, cb=self._receive)

    async def pull(self) -> int:
        """Ask for more if half of the window is free. Returns the window."""
        window = max(2, min(MAX_WINDOW, WINDOW_BYTES // self._largest, CALM_WINDOW + 2 * self.backlog))
        if (room := window - (self._asked - self._taken)) >= window // 2:
            self._asked += room
            self._largest = self._largest // 2 + 1
            await self._link.publish(self._pull_subject, b'{"batch":%d}' % room, reply=self._inbox)
        return window

    async def wait(self, seconds: float) -> bool:
        """Wait up to `seconds` for messages. Returns whether there is one to take."""
        window = await self.pull()
        # One large commit costs far less than many small ones, so wait for what is known to be on its way.
        self._enough = max(1, min(self.backlog, window // 2))
        if len(self._arrived) < self._enough:
            self._has_arrived.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._has_arrived.wait()
        return bool(self._arrived)

    async def take(self) -> StreamMessage | None:
        """The next message that has arrived."""
        while self._arrived:
            message = self._arrived.popleft()
            mark = self._check_in(message)
            missing = mark.sequence - self._mark.sequence - 1
            if missing < 0:
                if mark.sequence == self._mark.sequence and self._mark.stamp not in (0, mark.stamp):
                    await self._start_over("numbers its messages anew")
                continue
            if missing:
                await self._on_break(f"{missing:,} messages had left the stream before it could read them")
            self._mark = mark
            if mark.sequence > self._old_through or mark.stamp > self._broken_at.stamp:
                return StreamMessage(message.subject, message.data, mark, missing > 0)
            if _has_ids(message.data):  # Probably folded long ago, and the fold can tell.
                return StreamMessage(message.subject, message.data, self._broken_at, False)
        return None

    def _check_in(self, message: Msg) -> StreamMark:
        if not message.reply:
            raise BusDown(f"the server ended the feed: {message.headers}")
        # nats-py's own reading of this subject rounds the timestamp through a float.
        tokens = message.reply.split(".")  # From nats-server 2.16, a domain and an account come first.
        sequence, delivered, stamp, pending = tokens[5:9] if len(tokens) == 9 else tokens[7:11]
        self._taken += 1
        if int(delivered) != self._taken:
            raise BusDown("a message was dropped on its way from the server")
        self.backlog = int(pending)
        if self.backlog < len(self._arrived):
            self.backlog = len(self._arrived)
        if self._largest < len(message.data):
            self._largest = len(message.data)
        return StreamMark(int(sequence), int(stamp))

    async def _receive(self, message: Msg) -> None:
        self._arrived.append(message)
        if len(self._arrived) >= self._enough:
            self._has_arrived.set()


class Committer:
    """Holds the world, and commits it with the position in the stream up to which it is folded."""

    def __init__(self, record: Record, writer: Writer, health: Health) -> None:
        self.record = record
        self.world = World(BOOK, record, record.clock())
        self.mark = record.stream_mark()
        self.is_stuck = False  # The record cannot be written.
        self.writer, self.health = writer, health

    async def advance(self, reader: LogReader) -> list[LogEntry]:
        """Fold and commit what has arrived."""
        entries: list[LogEntry] = []
        try:
            with self.record.snapshot():  # One read lock, instead of one for each row looked up.
                while len(entries) < MAX_BATCH and (message := await reader.take()):
                    self.mark = message.mark
                    timestamp = self.mark.stamp / 1e9
                    if message.follows_hole:  # Heartbeats may be lost, so the time counts against nobody.
                        self.world.heard = timestamp
                    payload = without_known_values(message.payload)
                    entries += fold_message(self.world, message.subject, payload, timestamp)
            await reader.pull()  # The next batch arrives while this one is written.
        except LINK_ERRORS:
            await self._commit(entries)  # The world has moved already.
            raise
        await self._commit(entries)
        return entries

    async def _commit(self, entries: list[LogEntry]) -> None:
        """On a full disk this waits. The events are safe in the stream, and no effect runs meanwhile."""
        while True:
            try:
                await self.writer.commit(self.world, entries, self.mark)
                self.is_stuck = False
                return self.health.mend("record")
            except sqlite3.OperationalError as error:
                self.is_stuck = True
                trouble = f"cannot write the record ({error}); free some room on its disk"
                self.health.report("record", trouble)
                await asyncio.sleep(1)


def _has_ids(payload: bytes) -> bool:
    try:
        return bool(codec.decode_batch(payload).source)
    except codec.BadEvent:
        return False
