"""The one task of a process that talks to the bus."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import msgspec
from nats.aio.msg import Msg

from ops_bus.client import jetstream, upkeep
from ops_bus.client.link import LINK_ERRORS, BusDown, Link, close_link, denies, heed_cancellation, open_link
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.masking import masked_arguments
from ops_bus.frames import shipments
from ops_bus.home import Home
from ops_bus.messages import Answer, Inbox, Message, Question
from ops_bus.outbox import Outbox, Receipt
from ops_bus.outbox_folder import OutboxFolder
from ops_bus.subjects import Role, Sender, inbox_subject

LINGER = 0.002  # Lets the publisher return before we compete for the interpreter, and gathers a batch.
RETRY_AFTER = 0.5
LOOK_EVERY = 1.0
SWEEP_EVERY = 60.0  # Quiet outboxes are visited too, to set their old files aside.
SYNCS_A_SECOND = 20  # For each type of event. A scan's thousands of findings must not wait for a sync each,
SYNC_REST_AFTER = 0.05  # so the rest are synced together, this much later.


class QuestionRefused(Exception):
    """A service answered with an error."""


class Shipper:
    """Keeps one link to the bus, and sends any senders' outboxes, heartbeats and questions over it.

    `publish`, `beat` and `inbox` may be called from any thread; the rest belongs to `loop`.
    """

    def __init__(
        self,
        home: Home,
        config: Config,
        sender: Sender,
        loop: asyncio.AbstractEventLoop,
        on_trouble: Callable[[str], None],
    ) -> None:
        self._home, self._config, self._sender = home, config, sender
        self._loop = loop
        self._on_trouble = on_trouble

        self._link: Link | None = None
        self.connections = 0
        self._failed_connects = 0
        self.trouble = ""  # Why the bus last failed us; empty once it works again.
        self._reported = asyncio.Event()  # Set, and replaced, at each success or failure.

        self.outboxes: dict[Sender, Outbox] = {}
        self._inboxes: dict[str, tuple[Message, ...]] = {}  # The latest, of each agent that was asked about.
        self._followed: set[str] = set()  # The agents to whose inboxes this link subscribes.
        self._due: set[Sender] = set()  # Their outboxes may hold something new.
        self._shipping: set[Sender] = set()
        self._denied: set[Sender] = set()
        self._next_sweep = 0.0
        self._syncs: Counter[type[Event]] = Counter()  # Those of this second.
        self._syncs_since = 0.0
        self._is_sync_pending = False

        self._wakeup = asyncio.Event()
        self._is_wakeup_pending = False
        self._tasks: set[asyncio.Task[None]] = set()  # These end with the link.
        self._beats: set[asyncio.Task[None]] = set()

    @property
    def link(self) -> Link | None:
        link = self._link
        return link if link and link.is_connected else None

    @property
    def at_risk(self) -> bool:
        return any(outbox.at_risk for outbox in self.outboxes.copy().values())

    def is_denied(self, sender: Sender) -> bool:
        """Whether the credentials have failed to cover this sender since it last shipped."""
        return sender in self._denied

    def publish(self, sender: Sender, event: Event) -> Receipt:
        """Write the event to the sender's outbox, to be shipped soon. Raises BadEvent."""
        body = encode_checked(sender, event)
        outbox = self.outbox_of(sender)
        receipt = outbox.append(body, durable=event.is_durable)
        if event.is_durable:
            self._sync(outbox, type(event))
        self.ship_soon(sender)
        return receipt

    def outbox_of(self, sender: Sender) -> Outbox:
        return self.outboxes.get(sender) or self.outboxes.setdefault(sender, Outbox(self._home, sender))

    def ship_soon(self, sender: Sender) -> None:
        self._due.add(sender)
        self._wake()

    def beat(self, sender: Sender, event: Event) -> None:
        """Send now or never: a heartbeat that came late would look fresh."""
        payload = codec.encode_batch([encode_checked(sender, event)])
        self._call_in_loop(lambda: self._spawn(self._send(sender.log_subject, payload), self._beats))

    def inbox(self, agent: str) -> tuple[Message, ...]:
        """The agent's pending messages. Empty at the first call, which starts following its inbox."""
        messages = self._inboxes.setdefault(agent, ())
        if agent not in self._followed:
            self._wake()
        return messages

    async def ask(self, sender: Sender, topic: str, args: dict[str, Any], timeout: float) -> Any | None:
        """A service's answer, or None if none came. Raises QuestionRefused."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                if link := await self._wait_for_link():
                    return await _ask(link, sender, topic, args, timeout)
        return None

    async def flush(self, timeout: float) -> bool:
        """Whether the bus has all that was published so far. With no bus to reach, it does not wait."""
        self._sync_all()
        goals = [(outbox, outbox.appended_bytes) for outbox in self.outboxes.copy().values()]
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                if self._beats:
                    await asyncio.wait(self._beats)
                return await self._wait_until(lambda: all(box.shipped_bytes >= goal for box, goal in goals))
        return False

    async def run(self) -> None:
        """Ship until cancelled. The link is opened afresh each time, as the local server may have moved."""
        chores: set[asyncio.Task[None]] = set()
        if self._sender.role is Role.SIDECAR:
            self._spawn(upkeep.tend_reserve(self._home), chores)
            self._spawn(upkeep.expire_shipped(self._home, self._is_folded), chores)
        try:
            while True:
                await self._connect()
                while self.link:
                    self._dispatch(self.link)
                    await self._sleep(LOOK_EVERY)
                await self._disconnect()
                await self._sleep(RETRY_AFTER)
        finally:
            for chore in chores:
                chore.cancel()
            await self._disconnect()
            for outbox in self.outboxes.copy().values():
                outbox.close()

    async def _connect(self) -> None:
        try:
            self._link = await open_link(self._home, self._config, self._sender, reconnect=False)
            self.connections += 1
            self._send_again()
            self._report("")
        except BusDown as error:
            self._failed_connects += 1
            self._report(str(error))

    def _send_again(self) -> None:
        """The server may have lost power since it acknowledged the latest events. Repeats count once."""
        self._next_sweep = 0
        for outbox in self.outboxes.copy().values():
            outbox.rewind()
        if self._sender.role is Role.SIDECAR:
            OutboxFolder(self._home).tidy(resend=True)

    async def _is_folded(self, sender: Sender, source: str, place: int) -> bool | None:
        with suppress(QuestionRefused):
            return await self.ask(sender, "folded", {"source": source, "place": place}, timeout=2)
        return None

    def _sync(self, outbox: Outbox, kind: type[Event]) -> None:
        if time.monotonic() - self._syncs_since > 1:
            self._syncs, self._syncs_since = Counter(), time.monotonic()
        self._syncs[kind] += 1
        if self._syncs[kind] <= SYNCS_A_SECOND:
            outbox.sync()
        elif not self._is_sync_pending:
            self._is_sync_pending = True
            self._call_in_loop(lambda: self._loop.call_later(SYNC_REST_AFTER, self._sync_all))

    def _sync_all(self) -> None:
        self._is_sync_pending = False
        for outbox in self.outboxes.copy().values():
            outbox.sync()

    async def _disconnect(self) -> None:
        link, self._link = self._link, None
        if link is None:
            return
        for task in self._tasks:
            task.cancel()
        await close_link(link)
        self._shipping.clear()
        self._followed.clear()

    def _dispatch(self, link: Link) -> None:
        self._is_wakeup_pending = False
        if self._loop.time() >= self._next_sweep:
            self._next_sweep = self._loop.time() + SWEEP_EVERY
            self._due.update(self.outboxes.copy())
        while self._due:
            sender = self._due.pop()
            if sender not in self._shipping:  # A task each, so that a refused sender delays no other.
                self._shipping.add(sender)
                self._spawn(self._ship(link, self.outboxes[sender]), self._tasks)
        for agent in self._inboxes.copy().keys() - self._followed:
            self._followed.add(agent)
            self._spawn(self._follow(link, agent), self._tasks)

    async def _follow(self, link: Link, agent: str) -> None:
        """Subscribe to the agent's inbox, and ask once for what is already pending."""
        was_pushed = False

        async def receive(message: Msg) -> None:
            nonlocal was_pushed
            with suppress(msgspec.DecodeError):
                self._inboxes[agent] = msgspec.msgpack.decode(message.data, type=Inbox).messages
                was_pushed = True

        with suppress(*LINK_ERRORS, QuestionRefused, msgspec.ValidationError):
            await link.subscribe(inbox_subject(agent), cb=receive)
            answer = await _ask(link, Sender(Role.AGENT, agent), "inbox", {}, timeout=2)
            if answer is not None and not was_pushed:
                self._inboxes[agent] = msgspec.convert(answer, Inbox).messages

    async def _ship(self, link: Link, outbox: Outbox) -> None:
        try:
            while unshipped := outbox.oldest_unshipped():
                source, frames, offset = unshipped
                for shipment in shipments(source, frames):
                    await jetstream.store(link, outbox.sender, shipment)
                outbox.confirm(offset)
                self._denied.discard(outbox.sender)
                self._report("")
        except OSError as error:
            if denies(error, outbox.sender.log_subject):
                self._denied.add(outbox.sender)
            self._report(str(error))
            await asyncio.sleep(RETRY_AFTER)
            self._due.add(outbox.sender)
            self._wakeup.set()
        self._shipping.discard(outbox.sender)

    async def _send(self, subject: str, payload: bytes) -> None:
        # The bus may be back, and the leg's deadline running: try it now.
        if link := self.link or await self._wait_for_link():
            with suppress(*LINK_ERRORS):
                await link.publish(subject, payload)

    async def _wait_for_link(self) -> Link | None:
        await self._wait_until(lambda: self.link is not None)
        return self.link

    async def _wait_until(self, condition: Callable[[], bool]) -> bool:
        """Wait for the condition, and give up when an attempt to connect fails."""
        failed = self._failed_connects
        self._wakeup.set()
        while not condition():
            if self._failed_connects > failed:
                return False
            await self._reported.wait()
        return True

    def _report(self, trouble: str) -> None:
        """Note how a connection or a shipment went, and let `_wait_until` look again."""
        if trouble and trouble != self.trouble:
            self._on_trouble(trouble)
        self.trouble = trouble
        reported, self._reported = self._reported, asyncio.Event()
        reported.set()

    def _wake(self) -> None:
        if not self._is_wakeup_pending:
            self._is_wakeup_pending = True
            self._call_in_loop(lambda: self._loop.call_later(LINGER, self._wakeup.set))

    def _call_in_loop(self, action: Callable[[], object]) -> None:
        with suppress(RuntimeError):  # The loop has closed; the sidecar will ship what is on disk.
            self._loop.call_soon_threadsafe(action)

    async def _sleep(self, seconds: float) -> None:
        """Ends early at a wake-up."""
        heed_cancellation()
        alarm = self._loop.call_later(seconds, self._wakeup.set)
        await self._wakeup.wait()
        self._wakeup.clear()
        alarm.cancel()

    def _spawn(self, work: Coroutine[None, None, None], kept_in: set[asyncio.Task[None]]) -> None:
        task = self._loop.create_task(work)
        kept_in.add(task)
        task.add_done_callback(kept_in.discard)


def encode_checked(sender: Sender, event: Event) -> bytes:
    """The event's bytes, if the service would accept them. Raises BadEvent."""
    try:
        body = codec.encode(event)
    except (TypeError, UnicodeError, OverflowError, RecursionError) as error:
        raise codec.BadEvent(f"cannot encode the event: {error}") from None
    kind = type(codec.decode(body))  # Building a struct checks nothing; decoding one does.
    if sender.role not in kind.senders:
        allowed = " or ".join(kind.senders)
        raise codec.BadEvent(f"`{codec.tag_of(kind)}` comes from the {allowed}, not from the {sender.role}")
    return body


async def _ask(link: Link, sender: Sender, topic: str, args: dict[str, Any], timeout: float) -> Any | None:
    question = msgspec.msgpack.encode(Question(topic=topic, args=masked_arguments(args)))
    # Not `link.request`: one link speaks for many senders, and each is answered only below its own prefix.
    reply = f"{sender.reply_prefix}.{link.new_inbox().rpartition('.')[2]}"
    try:
        subscription = await link.subscribe(reply)
        try:
            await link.publish(sender.question_subject, question, reply=reply)
            message = await subscription.next_msg(timeout)
        finally:
            await subscription.unsubscribe()
        answer = msgspec.msgpack.decode(message.data, type=Answer)  # "No responders" has no data.
    except (*LINK_ERRORS, msgspec.DecodeError):
        return None
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        return None  # nats-py cancels the wait when the link closes.
    if answer.error:
        raise QuestionRefused(answer.error)
    return answer.value
