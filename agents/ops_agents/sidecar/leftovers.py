"""Ships the outbox files that dead and one-shot processes left, and removes shipped ones in time."""

import asyncio
import itertools
import logging
from collections import defaultdict

from ops_agents.jobs.host import Host
from ops_bus.client import jetstream
from ops_bus.client.link import Link, is_shared
from ops_bus.outbox import FileName, OutboxFolder, shipments
from ops_bus.subjects import Sender

LOOK_EVERY = 0.2
RETRY_EVERY = 5  # Looks. A new file is tried at once; one whose writer was alive, only this often.
TIDY_EVERY = 150

_log = logging.getLogger(__name__)


async def ship_leftovers(host: Host) -> None:
    folder = OutboxFolder(host.home)
    connections = 1
    async with asyncio.TaskGroup() as tasks:
        leftovers = _Leftovers(folder, tasks)
        for look in itertools.count():
            if host.shipper.connections > connections:
                # A remote server may have lost power. The local one cannot without this host doing so too.
                folder.tidy(resend=is_shared(host.config))
                connections = host.shipper.connections
            elif look % TIDY_EVERY == 0:
                folder.tidy()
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
