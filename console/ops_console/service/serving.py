"""Runs the service: the watcher, its effects, the sidecar, the metrics and the local bus, in one loop."""

import asyncio
import gc
import logging
import secrets
import signal
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from filelock import FileLock, Timeout
from nats.aio.msg import Msg

from ops_agents.sidecar import run_sidecar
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
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.watch import PolicyApplied, StreamBroken, Tick
from ops_bus.home import Home
from ops_bus.messages import Answer, Question
from ops_bus.outbox import OutboxFolder, Shipment
from ops_bus.server import LocalServer, ServerError
from ops_bus.subjects import Sender
from ops_console.backup.copies import create_backup
from ops_console.config import load_config
from ops_console.health import Health
from ops_console.kernel import Refused, World
from ops_console.kernel.bookkeeping import Policy
from ops_console.kernel.fold import LogEntry
from ops_console.kernel.memory import ArchiveError
from ops_console.metrics import serving_metrics
from ops_console.queries.watch import edits_not_in_force, policy_event
from ops_console.rules.labels import Label
from ops_console.service.context import EffectContext, Ticker
from ops_console.service.effects import EFFECTS
from ops_console.service.folding import Committer, LogReader
from ops_console.store.errors import unusable
from ops_console.store.record import Record
from ops_console.store.writer import needs_migration, open_writer

BUS_PATIENCE = 30.0  # Seconds for which the local server may be alive and useless.

_log = logging.getLogger(__name__)


REST_PER_EVENT, LONGEST_REST = 0.002, 0.05


class AlreadyServing(RuntimeError):
    """Another service holds this home's lock."""


@dataclass
class Watcher:
    """The main loop: it ticks, folds what arrives, and answers clients' questions."""

    context: EffectContext
    committer: Committer
    health: Health
    first_policy: PolicyApplied | None  # Published before its first tick.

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
                self.health.report("bus", f"not watching: {cause_of(error)}")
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
        if self.first_policy and (reader.is_new_stream or not is_shared(self.context.config)):
            await self._store_once(link, self.first_policy)
        self.first_policy = None
        await link.subscribe(subjects.QUESTIONS, cb=self._answer)
        self.context.link = link
        while True:
            heed_cancellation()
            await self._step(link, reader)

    async def _store_once(self, link: Link, event: Event) -> None:
        """Raises BusDown. It has a source of its own, so that a failure leaves no hole in the numbering."""
        await store(link, self.context.sender, Shipment(secrets.token_hex(8), 0, [codec.encode(event)]))

    async def _step(self, link: Link, reader: LogReader) -> None:
        world, ticker = self.committer.world, self.context.ticker
        period = world.policy.legs.tick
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
        if ticker.has_caught_up:
            self.health.mend("bus")
            self.health.become_ready()
        self.context.announce_commit()

    async def _answer(self, message: Msg) -> None:
        try:
            sender = Sender.of(message.subject)
        except ValueError:
            return
        # The server checks no permission on a reply subject, so it could name the log itself.
        if self.context.is_acting and message.reply.startswith(f"{sender.reply_prefix}."):
            answer = _answer_to(self.committer.world, sender, message.data)
            await message.respond(msgspec.msgpack.encode(answer))


def serve(home: Home, config: Config) -> None:
    """Serves until SIGINT or SIGTERM. Raises AlreadyServing, ServerError or BadRecord."""
    server = None if is_shared(config) else LocalServer(home)
    try:
        lock = FileLock(home.subfolder("service") / "lock", mode=0o600).acquire(blocking=False)
    except Timeout:
        raise AlreadyServing(f"a service is running for {home.folder} already") from None
    gc.set_threshold(20_000, 20, 50)  # A batch makes thousands of objects, which all die with it.
    with lock:
        try:
            asyncio.run(_serve(home, config, server))
        except asyncio.CancelledError:
            if server:  # After a crash the bus stays up, and goes on taking events.
                server.stop()
        except ExceptionGroup as errors:
            raise _explained(home, errors.exceptions[0]) from None
        except (sqlite3.DatabaseError, ArchiveError, msgspec.DecodeError) as error:
            raise _explained(home, error) from None


def _explained(home: Home, error: Exception) -> Exception:
    cause = error.__cause__ if isinstance(error, ArchiveError) else error
    is_of_the_record = isinstance(cause, sqlite3.DatabaseError | msgspec.DecodeError)
    return unusable(home.database, cause) if cause and is_of_the_record else error


async def _serve(home: Home, config: Config, server: LocalServer | None) -> None:
    main = asyncio.current_task()
    assert main is not None
    for order in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(order, main.cancel)
    health = Health(home)
    if needs_migration(home.database):
        create_backup(home, "migration")
    async with open_writer(home.database) as writer:
        with Record.at(home.database) as record, serving_metrics(home, config, health):
            if server:
                await asyncio.to_thread(server.start)
            policy = await _first_policy(home, config, health)
            committer = Committer(record, writer, health)
            context = EffectContext(home, config, committer)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(Watcher(context, committer, health, policy).run())
                tasks.create_task(_keep_sidecar(context))
                for name in EFFECTS:
                    tasks.create_task(_keep_effect(name, context, health))
                if server:
                    tasks.create_task(keep_bus(server, health))


async def _first_policy(home: Home, config: Config, health: Health) -> PolicyApplied | None:
    """The file's policy, unless it is in force already or `config apply` would refuse it."""
    with Record.at(home.database) as record:
        if record.get(Policy, "policy") and not edits_not_in_force(config, record):
            return None
        has_real_cases = any(record.rows(Label, parent="real", limit=1))
    if has_real_cases:  # Without them a replay could object to nothing, and it takes time.
        from ops_console.replay.running import check_policy

        if lost := (await asyncio.to_thread(check_policy, home, config)).endangered:
            cause = f"it would lose {len(lost)} of the incidents labelled real"
            health.report("policy", f"{home.config} is not in force: {cause}; see `ops-console config apply`")
            return None
    return policy_event(config)


async def keep_bus(server: LocalServer, health: Health, patience: float = BUS_PATIENCE) -> None:
    """Starts the local bus again when it has died, or has been of no use for `patience` seconds."""
    worked_at = time.monotonic()
    while True:
        await asyncio.sleep(0.5)
        if "bus" not in health.troubles:
            worked_at = time.monotonic()
        elif time.monotonic() - worked_at > patience:  # After a full disk, JetStream stays off until then.
            _log.warning("the local bus is of no use; stopping it")
            await asyncio.to_thread(server.stop)
            worked_at = time.monotonic()
        try:
            if server.pid is None:
                _log.warning("the local bus has died; starting it again")
                await asyncio.to_thread(server.start)
            health.mend("server")
        except ServerError as error:
            health.report("server", str(error))


async def _keep_effect(name: str, context: EffectContext, health: Health) -> None:
    part = f"{name} effect"
    while True:
        recovery = asyncio.get_running_loop().call_later(60, health.mend, part)
        try:
            return await EFFECTS[name](context)
        except Exception as error:
            recovery.cancel()
            _log.exception("the %s failed, and starts again in 5s", part)
            health.report(part, f"the {part} fails with {type(error).__name__}; see the service's log")
            await asyncio.sleep(5)


async def _keep_sidecar(context: EffectContext) -> None:
    """Starts it again when `config apply` has changed what it runs, and only then."""
    while True:
        config = context.config
        async with asyncio.TaskGroup() as tasks:
            sidecar = tasks.create_task(run_sidecar(context.home, config))
            while _for_sidecar(context.config) == _for_sidecar(config):
                await asyncio.sleep(0.5)
            sidecar.cancel()


def _for_sidecar(config: Config) -> tuple[object, ...]:
    return config.legs.heartbeat, config.record, config.review, config.sensors, config.workers, config.checks


def _answer_to(world: World, sender: Sender, payload: bytes) -> Answer:
    try:
        question = msgspec.msgpack.decode(payload, type=Question)
        for rule in world.book.rules_for("question", question.topic):
            return Answer(value=rule(world, sender, **question.args))
        return Answer(error=f"this service has no answer to {question.topic[:80]!r}")
    except (Refused, TypeError, ValueError, RecursionError) as error:
        return Answer(error=str(error))
