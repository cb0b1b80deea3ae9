"""The service's main loop: it ticks, folds what arrives, and answers clients' questions."""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from nats.aio.msg import Msg

from ops_bus import subjects
from ops_bus.client.jetstream import ensure_stream, store
from ops_bus.client.link import (
    LINK_ERRORS,
    BusDown,
    Link,
    cause_of,
    close_link,
    heed_cancellation,
    is_shared,
    open_link,
)
from ops_bus.config.file import BadConfig
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.watch import PolicyApplied, StreamBroken, Tick
from ops_bus.messages import Answer, Inbox, Question
from ops_bus.outbox import OutboxFolder, Shipment
from ops_bus.subjects import Sender
from ops_console.config import load_config
from ops_console.health import Health, disk_trouble
from ops_console.kernel import Refused, World
from ops_console.kernel.fold import LogEntry
from ops_console.rules.clock import clock_trouble
from ops_console.service.context import EffectContext
from ops_console.service.folding import Committer, LogReader
from ops_console.service.ticker import ECHO_WITHIN, Ticker

REST_PER_EVENT, LONGEST_REST = 0.002, 0.05
_LEFTOVERS_WITHIN = 10.0  # Seconds. The bus may refuse some for good.


@dataclass
class Watcher:
    """Follows the log across lost connections."""

    context: EffectContext
    committer: Committer
    health: Health
    first_policy: PolicyApplied | None  # Published before its first tick.
    leftovers: set[
        Path
    ]  # The first tick waits for the sidecar to ship them, so that it vouches for them too.

    async def run(self) -> None:
        """Runs until cancelled. Any trouble with the bus is met in one way: connect afresh."""
        context = self.context
        while True:
            try:
                link = await open_link(context.home, context.config, context.sender, reconnect=False)
                try:
                    await self._follow(link)
                finally:
                    context.link, context.ticker = None, Ticker()
                    self.health.is_acting = False
                    await close_link(link)
            except LINK_ERRORS as error:
                self.health.report("bus", disk_trouble(context.home) or cause_of(error))
            heed_cancellation()
            await asyncio.sleep(0.2)

    async def _follow(self, link: Link) -> None:
        async def report_break(reason: str) -> None:
            broken = StreamBroken(reason=reason, since=self.committer.mark.stamp / 1e9)
            await self._store_once(link, broken)
            # This host still has what it shipped in the last minutes.
            OutboxFolder(self.context.home).tidy(resend=True)

        await ensure_stream(link, self.context.config)
        reader = LogReader(link, self.committer.mark, report_break)
        await reader.open()
        policy = self.first_policy if reader.is_new_stream or not is_shared(self.context.config) else None
        if policy:
            await self._store_once(link, policy)
        if self.leftovers:
            await self._wait_for_leftovers()
            if policy:  # Again, since a queued `config apply` is older than the file.
                await self._store_once(link, policy)
        self.first_policy = None
        await link.subscribe(subjects.QUESTIONS, cb=self._answer)
        self.context.link = link
        while True:
            heed_cancellation()
            await self._step(link, reader)

    async def _wait_for_leftovers(self) -> None:
        deadline = time.monotonic() + _LEFTOVERS_WITHIN
        while self.leftovers and time.monotonic() < deadline:
            self.leftovers = set(filter(Path.exists, self.leftovers))
            await asyncio.sleep(0.05)
        self.leftovers = set()

    async def _store_once(self, link: Link, event: Event) -> None:
        """Raises BusDown. It has a source of its own, so that a failure leaves no hole in the numbering."""
        await store(link, self.context.sender, Shipment(secrets.token_hex(8), 0, [codec.encode(event)]))

    async def _step(self, link: Link, reader: LogReader) -> None:
        world, ticker = self.committer.world, self.context.ticker
        period = world.policy.fastest_legs.tick
        if ticker.until_next(period) <= 0:  # Never sent twice or late: a tick vouches for the present.
            tick = codec.encode(Tick(serial=ticker.next_serial()))
            await link.publish(self.context.sender.log_subject, codec.encode_batch([tick]))
        if await reader.wait(min(0.5, ticker.until_next(period))):
            ticker.hear_message()
            self._after_commit(entries := await self.committer.advance(reader))
            self.health.backlog, self.health.is_acting = reader.backlog, self.context.is_acting
            await link.publish(subjects.APPLIED, b"%d" % world.position)
            # Effects look at the world while it is as committed, and a busy stream gathers its next batch.
            await asyncio.sleep(0 if reader.backlog else min(len(entries) * REST_PER_EVENT, LONGEST_REST))
        elif link.is_closed or not link.is_connected:
            raise BusDown("the connection to the bus was lost")
        elif ticker.is_unanswered:
            raise BusDown("the bus does not answer")

    def _after_commit(self, entries: list[LogEntry]) -> None:
        own, ticker = self.context.sender.log_subject, self.context.ticker
        for entry in entries:
            if entry.type == "tick" and entry.subject == own and isinstance(tick := entry.event, Tick):
                ticker.hear_echo(tick.serial)
            elif entry.type == "policy_applied" and entry.sender.role is subjects.Role.OPERATOR:
                self.health.mend("policy")
                with suppress(BadConfig):  # `config apply` puts the file's commands in force too.
                    self.context.config = load_config(self.context.home.config)
                    self.health.note_config(self.context.config)
        if ticker.has_caught_up:
            self.health.mend("bus")
        if trouble := clock_trouble(self.committer.world):
            self.health.report("clock", trouble)
        else:
            self.health.mend("clock")
        patience = self.committer.world.policy.legs.heartbeat  # Three ticks.
        self.health.note_commit(is_current=ticker.lag() < patience + ECHO_WITHIN, next_within=patience)
        self.context.announce_commit()

    async def _answer(self, message: Msg) -> None:
        try:
            sender = Sender.of(message.subject)
        except ValueError:
            return
        # The server checks no permission on a reply subject, so it could name the log itself.
        if (
            (link := self.context.link)
            and self.context.is_acting
            and message.reply.startswith(f"{sender.reply_prefix}.")
        ):
            answer = _answer_to(self.committer.world, sender, message.data)
            await message.respond(_encoded(answer, link.max_payload))


def _encoded(answer: Answer, limit: int) -> bytes:
    """The server would drop a larger one, and the client would take that for a service that is down."""
    if isinstance(answer.value, Inbox):
        answer = Answer(value=answer.value.within(limit))
    if len(encoded := msgspec.msgpack.encode(answer)) <= limit:
        return encoded
    return msgspec.msgpack.encode(
        Answer(error=f"the answer is over the bus's max_payload of {limit:,} bytes")
    )


def _answer_to(world: World, sender: Sender, payload: bytes) -> Answer:
    try:
        question = msgspec.msgpack.decode(payload, type=Question)
        for rule in world.book.rules_for("question", question.topic):
            return Answer(value=rule(world, sender, **question.args))
        return Answer(error=f"this service has no answer to {question.topic[:80]!r}")
    except (Refused, TypeError, ValueError, RecursionError) as error:
        return Answer(error=str(error))
