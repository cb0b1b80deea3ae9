"""Runs the service: the watcher, its effects, the sidecar, the metrics and the local bus, in one loop."""

import asyncio
import gc
import logging
import signal
import sqlite3
import time

import msgspec
from filelock import FileLock, Timeout

from ops_agents.sidecar import run_sidecar
from ops_bus.client.link import is_shared
from ops_bus.config.schema import Config
from ops_bus.events.watch import PolicyApplied
from ops_bus.home import Home
from ops_bus.server import LocalServer, ServerError
from ops_console.backup.copies import create_backup
from ops_console.health import Health
from ops_console.kernel.bookkeeping import Policy
from ops_console.kernel.memory import ArchiveError
from ops_console.metrics import serving_metrics
from ops_console.queries.watch import edits_not_in_force, policy_event
from ops_console.rules.labels import Label
from ops_console.service.context import EffectContext
from ops_console.service.effects import EFFECTS
from ops_console.service.folding import Committer
from ops_console.service.watcher import Watcher
from ops_console.store.errors import unusable
from ops_console.store.record import Record
from ops_console.store.writer import needs_migration, open_writer

BUS_PATIENCE = 30.0  # Seconds for which the local server may be alive and useless.

_log = logging.getLogger(__name__)


class AlreadyServing(RuntimeError):
    """Another service holds this home's lock."""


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
    if isinstance(cause, sqlite3.DatabaseError | msgspec.DecodeError):
        return unusable(home.database, cause)
    return error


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
