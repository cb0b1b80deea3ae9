"""The one long-lived process on each host. It does for agents what they are too brief, or dead, to do."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from itertools import count

from filelock import FileLock, Timeout

from ops_agents.hooks.spool import Spool
from ops_agents.jobs.bidding import bid_for_work
from ops_agents.jobs.host import Host
from ops_agents.output.folder import Limits, sweep
from ops_agents.sessions.relay import Relay
from ops_agents.telemetry.arrivals import has_had_receiver
from ops_bus.client import jetstream
from ops_bus.client.link import Link, is_shared
from ops_bus.config.schema import Config, applied_by_hosts, disagreements
from ops_bus.events.runs import SidecarAlive
from ops_bus.events.watch import EventsLost
from ops_bus.home import Home
from ops_bus.outbox import FileName, OutboxFolder, shipments
from ops_bus.subjects import Sender

Duty = Callable[[Host], Awaitable[None]]

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0  # Before a failed duty starts again.
ASK_AGAIN, COMPARE_EVERY = 2.0, 60.0  # For the policy's settings.
LOOK_EVERY = 0.2  # At the outbox, and at the hooks' notes.
RETRY_EVERY = 5  # Looks. A new file is tried at once; one whose writer was alive, only this often.
TRANSCRIPTS_EVERY = 3  # Looks.
SWEEP_EVERY = 600.0
_REMEMBER_FOR = 90 * 86400  # The CLIs keep a session for 30 days.

_log = logging.getLogger(__name__)


async def send_heartbeats(host: Host) -> None:
    period = float(host.config.fastest_legs.heartbeat)
    alive = SidecarAlive(every=period if period < host.config.legs.heartbeat else 0)
    while True:
        while not host.shipper.link:
            await asyncio.sleep(0.25)
        host.beat(alive)
        await asyncio.sleep(period)


async def compare_settings(host: Host) -> None:
    """Warns where this host's file, from which agents read some settings, differs from a shared policy."""
    here = applied_by_hosts(host.config)
    reported: dict[str, object] = {}
    while is_shared(host.config):
        policy = await host.ask("host_settings")
        for key, (own, value) in disagreements(here, policy or {}).items():
            if value != reported.get(key):
                reported[key] = value
                warning = "%s is %s on this host and %s in the policy: set it in %s too"
                _log.warning(warning, key, own, value, host.home.config)
        await asyncio.sleep(COMPARE_EVERY if policy else ASK_AGAIN)


async def ship_leftovers(host: Host) -> None:
    """Ships the outbox files that dead and one-shot processes left, and tells of events that were lost."""
    folder = OutboxFolder(host.home)
    async with asyncio.TaskGroup() as tasks:
        leftovers = _Leftovers(folder, tasks)
        for look in count():
            if look % RETRY_EVERY == 0:
                for loss in folder.losses():
                    host.publish(EventsLost(whose=" ".join(loss.sender), since=loss.created / 1e9))
            if link := host.shipper.link:
                leftovers.look(link, retry=look % RETRY_EVERY == 0)
            await asyncio.sleep(LOOK_EVERY)


class _Leftovers:
    """Each sender's files go in order, and a sender that the bus refuses holds up no other."""

    def __init__(self, folder: OutboxFolder, tasks: asyncio.TaskGroup) -> None:
        self._folder, self._tasks = folder, tasks
        self._tried: set[str] = set()
        self._busy: set[Sender] = set()
        self._troubles: dict[Sender, str] = {}

    def look(self, link: Link, *, retry: bool) -> None:
        names = set(self._folder.names())
        if not retry and names <= self._tried:
            return
        self._tried &= names
        waiting: defaultdict[Sender, list[FileName]] = defaultdict(list)
        for name in filter(None, map(FileName.parse, names if retry else names - self._tried)):
            if name.sender not in self._busy:
                waiting[name.sender].append(name)
                self._tried.add(str(name))
        for sender, files in waiting.items():
            self._busy.add(sender)
            self._tasks.create_task(self._ship_all(link, sender, sorted(files)))

    async def _ship_all(self, link: Link, sender: Sender, files: list[FileName]) -> None:
        try:
            for name in files:
                await self._ship(link, name)
            self._troubles.pop(sender, None)
        except OSError as error:
            if self._troubles.get(sender) != str(error):
                _log.warning("%s; its files wait in %s", error, self._folder.path)
            self._troubles[sender] = str(error)
            await asyncio.sleep(LOOK_EVERY * RETRY_EVERY)
            self._tried.difference_update(map(str, files))  # So that no newer file overtakes them.
        finally:
            self._busy.discard(sender)

    async def _ship(self, link: Link, name: FileName) -> None:
        with self._folder.claim(name) as frames:
            if frames is not None:
                for shipment in shipments(name.source, frames):
                    await jetstream.store(link, name.sender, shipment)
                self._folder.retire(name)


async def sweep_output(host: Host) -> None:
    """Each wrapped run does so too, but output must also age out where nothing runs any more."""
    limits = Limits.of(host.config.record)
    while True:
        await asyncio.to_thread(sweep, host.home.output, limits)
        await asyncio.sleep(min(max(limits.age / 10, 1), SWEEP_EVERY))


async def relay_sessions(host: Host) -> None:
    """Relays the sessions of agent CLIs that hooks report on this host."""
    await asyncio.to_thread(Spool(host.home.folder).forget, _REMEMBER_FOR)
    relay = await asyncio.to_thread(Relay, host)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_relay(relay))  # Apart, so that a long transcript delays no heartbeat.
        for period in {legs.heartbeat for legs in (host.config.legs, *host.config.own_legs.values())}:
            tasks.create_task(_beat_for_sessions(relay, period))


async def _beat_for_sessions(relay: Relay, period: float) -> None:
    while True:
        relay.beat(period)
        await asyncio.sleep(period)


async def _relay(relay: Relay) -> None:
    for look in count():
        while await _to_its_end(relay.publish_notes):
            pass
        relay.mirror_inboxes()
        if look % TRANSCRIPTS_EVERY == 0:
            await _to_its_end(relay.follow_transcripts)
        await asyncio.sleep(LOOK_EVERY)


async def receive_telemetry(host: Host) -> None:
    """Serves `[otlp] listen`."""
    if not (host.config.otlp.listen or has_had_receiver(host.home)):
        return None
    from ops_agents.telemetry.standing.serving import StandingReceiver, turn_off  # They take a while to load.

    if not host.config.otlp.listen:
        return turn_off(host)
    receiver = StandingReceiver(host)
    try:
        while True:
            await _to_its_end(receiver.look)
            await asyncio.sleep(LOOK_EVERY)
    finally:
        await _to_its_end(receiver.close)


async def _to_its_end(step: Callable[[], bool | None]) -> bool | None:
    """In a thread. A sidecar that is stopped waits for it, so the outbox stays open for its events."""
    work = asyncio.ensure_future(asyncio.to_thread(step))
    try:
        return await asyncio.shield(work)
    finally:
        await asyncio.wait([work])


DUTIES = (
    compare_settings,
    ship_leftovers,
    send_heartbeats,
    relay_sessions,
    receive_telemetry,
    bid_for_work,
    sweep_output,
)


async def run_sidecar(home: Home, config: Config, duties: Iterable[Duty] = DUTIES) -> None:
    """Until cancelled. A second sidecar of one home would run each sensor twice, so it waits its turn."""
    lock = FileLock(home.subfolder("sidecar") / "lock", mode=0o600, thread_local=False)
    await _acquire(lock)
    host = Host(home, config)
    shipping = asyncio.create_task(host.shipper.run())
    try:
        async with asyncio.TaskGroup() as tasks:
            for duty in duties:
                tasks.create_task(_keep_up(duty, host))
            await asyncio.shield(shipping)  # It outlasts the duties, which may publish as they end.
    finally:
        try:
            await host.shipper.flush(1)
        finally:
            shipping.cancel()
            await asyncio.wait([shipping])
            lock.release()


async def _acquire(lock: FileLock) -> None:
    for attempt in count():
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return
        if attempt == 0:
            _log.warning("another sidecar holds %s; this one takes over when it ends", lock.lock_file)
        await asyncio.sleep(FIRST_PAUSE)


async def _keep_up(duty: Duty, host: Host) -> None:
    """A duty that returns has nothing to do on this host."""
    pause = FIRST_PAUSE
    while True:
        began = time.monotonic()
        try:
            return await duty(host)
        except Exception:
            if time.monotonic() - began > LONGEST_PAUSE:
                pause = FIRST_PAUSE
            _log.exception("the duty %s failed, and starts again in %gs", duty.__name__, pause)
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE)
