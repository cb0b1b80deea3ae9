"""The service's main loop, and the desk that it offers to effects."""

import asyncio
from contextlib import suppress

import msgspec
from nats.aio.msg import Msg

from ops_bus import subjects
from ops_bus.client.address import is_shared
from ops_bus.client.link import LINK_ERRORS, BusDown, Link, cause_of, close_link, heed_cancellation, open_link
from ops_bus.client.stream import ensure_stream
from ops_bus.config.file import BadConfig, read_config
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.events.watch import PolicyApplied, StreamBroken, Tick
from ops_bus.home import Home
from ops_bus.messages import Answer, Question
from ops_bus.outbox.folder import OutboxFolder
from ops_bus.outbox.frames import Shipment
from ops_bus.subjects import Sender
from ops_console.health import Health
from ops_console.kernel import Refused, World
from ops_console.kernel.bookkeeping import OutboxProgress
from ops_console.kernel.fold import LogEntry
from ops_console.rules.watch.service import WatchState
from ops_console.service.committer import Committer
from ops_console.service.log_reader import LogReader
from ops_console.service.publisher import ServicePublisher, Ticker

LEASE_TICKS = 2.5  # A standby may take over after 3.
REST_PER_EVENT, LONGEST_REST = 0.002, 0.05


class Watcher:
    """`first_policy` is published before the first tick."""

    def __init__(
        self,
        home: Home,
        config: Config,
        ledger: Committer,
        health: Health,
        first_policy: PolicyApplied | None,
    ) -> None:
        self.home, self.config = home, config
        self._ledger, self._health, self._first_policy = ledger, health, first_policy
        self._voice = ServicePublisher(home)
        self._is_shared = is_shared(config)
        self._ticker = Ticker()

    @property
    def world(self) -> World:
        return self._ledger.world

    @property
    def is_acting(self) -> bool:
        watch = self.world.get(WatchState, "watch")
        if watch is None or watch.leader != self._voice.sender.name or self._ledger.is_stuck:
            return False
        if self._is_shared:
            return self._ticker.is_current(within=LEASE_TICKS * self.world.policy.legs.tick)
        return self._ticker.has_caught_up

    async def ready(self) -> None:
        await self._ledger.next_commit()
        while not self.is_acting:
            await self._ledger.next_commit()

    async def publish(self, *events: Event) -> None:
        parcels = [self._voice.parcel(event) for event in events]
        while parcels:  # After a reconnect they go again, as the stream may have been lost with them in it.
            links = {await self._voice.insist(parcel) for parcel in parcels}
            while (parcels := self._uncommitted(parcels)) and links == {self._voice.link}:
                await self._ledger.next_commit()

    def _uncommitted(self, parcels: list[Shipment]) -> list[Shipment]:
        seen = self._ledger.record.get(
            OutboxProgress, OutboxProgress.id_of(self._voice.sender.log_subject, self._voice.source)
        )
        return [parcel for parcel in parcels if not (seen and seen.has(parcel.first))]

    async def push(self, subject: str, payload: bytes) -> None:
        with suppress(*LINK_ERRORS):
            if self._voice.link:
                await self._voice.link.publish(subject, payload)

    async def run(self) -> None:
        """Until cancelled. Any trouble with the bus is met in one way: connect afresh."""
        while True:
            try:
                link = await open_link(self.home, self.config, self._voice.sender, reconnect=False)
                try:
                    await self._follow(link)
                finally:
                    self._voice.link, self._ticker, self._health.is_acting = None, Ticker(), False
                    await close_link(link)
            except LINK_ERRORS as error:
                self._health.report("bus", f"not watching: {cause_of(error)}")
            heed_cancellation()
            await asyncio.sleep(0.2)

    async def _follow(self, link: Link) -> None:
        async def report_break(reason: str) -> None:
            await self._voice.say_once(link, StreamBroken(reason=reason, since=self._ledger.mark.stamp / 1e9))
            OutboxFolder(self.home).tidy(
                resend=True
            )  # This host still has what it shipped in the last minutes.

        await ensure_stream(link, self.config)
        feed = LogReader(link, self._ledger.mark, report_break)
        await feed.open()
        if self._first_policy and (feed.is_new_stream or not self._is_shared):
            await self._voice.say_once(link, self._first_policy)
        self._first_policy = None
        await link.subscribe(subjects.QUESTIONS, cb=self._answer)
        self._voice.link = link
        while True:
            heed_cancellation()
            await self._step(link, feed)

    async def _step(self, link: Link, feed: LogReader) -> None:
        period, ticker = self.world.policy.legs.tick, self._ticker
        if ticker.until_next(period) <= 0:
            await self._voice.tick(link, ticker.next_serial())
        if await feed.wait(min(0.5, ticker.until_next(period))):
            ticker.hear_feed()
            self._after_commit(entries := await self._ledger.advance(feed))
            self._health.backlog, self._health.is_acting = feed.backlog, self.is_acting
            await link.publish(subjects.APPLIED, b"%d" % self.world.position)
            # Effects look at the world while it is as committed, and a busy stream gathers its next batch.
            await asyncio.sleep(0 if feed.backlog else min(len(entries) * REST_PER_EVENT, LONGEST_REST))
        elif link.is_closed or not link.is_connected:
            raise BusDown("the connection to the bus was lost")
        elif ticker.is_unanswered:
            raise BusDown("the bus does not answer")

    def _after_commit(self, entries: list[LogEntry]) -> None:
        own = self._voice.sender.log_subject
        for entry in entries:
            if entry.type == "tick" and entry.subject == own and isinstance(tick := entry.event, Tick):
                self._ticker.hear_echo(tick.serial)
            elif entry.type == "policy_applied" and entry.sender.role is subjects.Role.OPERATOR:
                self._health.mend("policy")
                with suppress(BadConfig):  # `config apply` puts the file's commands in force too.
                    self.config = read_config(self.home.config)
        if self._ticker.has_caught_up:
            self._health.mend("bus")
            self._health.become_ready()
        self._ledger.announce_commit()

    async def _answer(self, message: Msg) -> None:
        if self.is_acting:
            await answer(self.world, message)


async def answer(world: World, message: Msg) -> None:
    try:
        sender = Sender.of(message.subject)
    except ValueError:
        return
    # The server checks no permission on a reply subject, so it could name the log itself.
    if message.reply.startswith(f"{sender.reply_prefix}."):
        await message.respond(msgspec.msgpack.encode(_answer_to(world, sender, message.data)))


def _answer_to(world: World, sender: Sender, payload: bytes) -> Answer:
    try:
        question = msgspec.msgpack.decode(payload, type=Question)
        for rule in world.book.rules_for("question", question.topic):
            return Answer(value=rule(world, sender, **question.args))
        return Answer(error=f"this service has no answer to {question.topic[:80]!r}")
    except (Refused, TypeError, ValueError, RecursionError) as error:
        return Answer(error=str(error))
