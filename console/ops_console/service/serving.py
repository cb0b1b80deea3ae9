"""Runs the service: the watcher, its effects, the sidecar, the metrics and the local bus, in one loop."""

import asyncio
import gc
import logging
import signal
import time
from contextlib import suppress

import psutil

from ops_agents.sidecar import run_sidecar
from ops_bus.client.link import is_shared
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.server import LocalServer, ServerError
from ops_console.backup.copies import create_backup
from ops_console.health import Health
from ops_console.metrics import serving_metrics
from ops_console.queries.unread import leftovers_in
from ops_console.queries.watch import policy_event
from ops_console.service.alarm import tell_of_outages
from ops_console.service.context import EffectContext
from ops_console.service.effects import EFFECTS
from ops_console.service.folding import Committer
from ops_console.service.guard import RecordGuard
from ops_console.service.policy import apply_after_replay, has_edits, needs_replay
from ops_console.service.watcher import Watcher
from ops_console.store.errors import RECORD_ERRORS, explained
from ops_console.store.record import Record
from ops_console.store.writer import needs_migration, open_writer

BUS_PATIENCE = 10.0  # Seconds for which the local server may be alive and useless.

_log = logging.getLogger(__name__)


def serve(home: Home, config: Config) -> None:
    """Serves until SIGINT or SIGTERM. Raises AlreadyServing, ServerError or BadRecord."""
    server = None if is_shared(config) else LocalServer(home)
    health = Health(home)
    health.note_config(config)
    gc.set_threshold(20_000, 20, 50)  # A batch makes thousands of objects, which all die with it.
    try:
        asyncio.run(_serve(home, config, server, health))
    except asyncio.CancelledError:
        if server:  # After a crash the bus stays up, and goes on taking events.
            server.stop()
    except (ExceptionGroup, *RECORD_ERRORS) as error:
        cause = explained(home.database, error)
        health.report("record" if isinstance(cause, RECORD_ERRORS) else "service", str(cause))
        raise cause from None


async def _serve(home: Home, config: Config, server: LocalServer | None, health: Health) -> None:
    main = asyncio.current_task()
    assert main is not None
    for order in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(order, main.cancel)
    if needs_migration(home.database):
        create_backup(home, "migration")
    async with open_writer(home.database) as writer:
        with Record.at(home.database) as record, serving_metrics(home, config, health):
            leftovers = leftovers_in(home)  # A `config apply` of an older file may be among them.
            policy = policy_event(config) if leftovers or has_edits(config, record) else None
            async with asyncio.TaskGroup() as tasks:
                if policy and needs_replay(record):
                    policy = None
                    if not is_shared(config):
                        tasks.create_task(apply_after_replay(home, health, after_catching_up=bool(leftovers)))
                guard = RecordGuard(home, record)
                await asyncio.gather(
                    guard.look_first(), *([asyncio.to_thread(server.start)] if server else [])
                )
                committer = Committer(record, writer, health)
                context = EffectContext(home, config, committer)
                watcher = Watcher(context, committer, health, policy, leftovers)
                tasks.create_task(_watch(watcher, guard))
                tasks.create_task(_keep_sidecar(context))
                tasks.create_task(tell_of_outages(context.home, lambda: context.config, health))
                if server:
                    tasks.create_task(keep_bus(server, health))


async def _watch(watcher: Watcher, guard: RecordGuard) -> None:
    """If the record is lost, the service stays to say so. The bus and the sidecar work on."""
    context, health = watcher.context, watcher.health
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(watcher.run())
            tasks.create_task(guard.run())
            for name in EFFECTS:
                tasks.create_task(_keep_effect(name, context, health))
    except ExceptionGroup as errors:
        cause = explained(context.home.database, errors)
        if not (health.has_watched and isinstance(cause, RECORD_ERRORS)):
            raise
        health.report("record", str(cause))
        health.mend("bus")


async def keep_bus(server: LocalServer, health: Health, patience: float = BUS_PATIENCE) -> None:
    """Starts the local bus again when it has died, or has been of no use for `patience` seconds."""
    worked_at, known = time.monotonic(), None
    while True:
        with suppress(psutil.Error):
            if (pid := server.pid) and not (known and known.pid == pid):
                known = psutil.Process(pid)
        await asyncio.sleep(0.5)
        if "bus" not in health.presence.troubles:
            worked_at = time.monotonic()
        elif time.monotonic() - worked_at > patience:  # After a full disk, JetStream stays off until then.
            _log.warning("the local bus is of no use; stopping it")
            await asyncio.to_thread(server.stop)
            worked_at = time.monotonic()
        try:
            if server.pid is None:
                _log.warning("the local bus has died; starting it again")
                with suppress(psutil.Error):
                    if known:  # If it lives, its folder was deleted, and `down` could not find it any more.
                        known.kill()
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
            if isinstance(cause := explained("the record", error), RECORD_ERRORS):
                health.report(part, f"the {part} fails: {cause}")
            else:
                _log.exception("the %s failed, and starts again in 5s", part)
                health.report(part, f"the {part} fails with {type(cause).__name__}; see the service's log")
            await asyncio.sleep(5)


async def _keep_sidecar(context: EffectContext) -> None:
    """Starts it again when `config apply` has changed what it runs, and only then."""
    while True:
        config = context.config
        async with asyncio.TaskGroup() as tasks:
            sidecar = tasks.create_task(run_sidecar(context.home, config))
            # At once, or a start that follows the change would get the old command.
            while _for_sidecar(context.config) == _for_sidecar(config):
                await context.next_config()
            sidecar.cancel()


def _for_sidecar(config: Config) -> tuple[object, ...]:
    commands = config.review, config.agents, config.sensors, config.workers, config.checks
    of_telemetry = (config.otlp, config.legs, config.prices) if config.otlp.listen else ()
    return config.legs.heartbeat, config.record, of_telemetry, *commands
