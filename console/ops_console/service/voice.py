"""What the service says on the log: its ticks, and the results of its effects."""

import asyncio
import secrets
import socket

from ops_bus.client.link import BusDown, Link
from ops_bus.client.stream import store
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.watch import Tick
from ops_bus.home import Home
from ops_bus.outbox.frames import Parcel
from ops_bus.subjects import Role, Sender, name_from


class ServicePublisher:
    def __init__(self, home: Home) -> None:
        self.sender = Sender(Role.SERVICE, _lasting_name(home))
        self.link: Link | None = None
        self.source = secrets.token_hex(8)
        self._places = 0

    async def tick(self, link: Link, serial: int) -> None:
        """Never sent twice or late: a tick vouches for the present."""
        body = codec.encode(Tick(serial=serial))
        await link.publish(self.sender.log_subject, codec.encode_batch([body]))

    async def say_once(self, link: Link, event: Event) -> None:
        """Raises BusDown. It has a source of its own, so that a failure leaves no hole in the numbering."""
        await store(link, self.sender, Parcel(secrets.token_hex(8), 0, [codec.encode(event)]))

    def parcel(self, event: Event) -> Parcel:
        body = codec.encode(event)
        self._places += 1
        return Parcel(source=self.source, first=self._places - 1, bodies=[body])

    async def insist(self, parcel: Parcel) -> Link:
        """Return once the stream has the parcel, however long the bus is down, with the link that took it."""
        while True:
            try:
                if link := self.link:
                    await store(link, self.sender, parcel)
                    return link
            except BusDown:
                pass
            await asyncio.sleep(0.25)


def _lasting_name(home: Home) -> str:
    """The same after a restart, so that a leader need not wait out its own lease."""
    file = home.subfolder("service") / "name"
    if not (file.exists() and file.read_text()):
        file.write_text(f"{name_from(socket.gethostname())[:40]}-{secrets.token_hex(2)}")
    return name_from(file.read_text())
