"""Publishes the service's own events: its ticks, and the results of its effects."""

import asyncio
import secrets
import socket
import time
from contextlib import suppress

from ops_bus.client.jetstream import store
from ops_bus.client.link import BusDown, Link
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.events.watch import Tick
from ops_bus.home import Home
from ops_bus.outbox import Shipment
from ops_bus.subjects import Role, Sender, name_from

ECHO_WITHIN = 3.0  # Seconds. If nothing at all follows a tick, the connection is dead.


class ServicePublisher:
    """Writes to the log in the service's name, straight to the stream and with no outbox."""

    def __init__(self, home: Home) -> None:
        self.sender = Sender(Role.SERVICE, _lasting_name(home))
        self.link: Link | None = None
        self.ticker = Ticker()
        self.source = secrets.token_hex(8)
        self._places = 0

    def disconnect(self) -> None:
        self.link, self.ticker = None, Ticker()

    async def tick(self, link: Link) -> None:
        """Never sent twice or late: a tick vouches for the present."""
        body = codec.encode(Tick(serial=self.ticker.next_serial()))
        await link.publish(self.sender.log_subject, codec.encode_batch([body]))

    async def store_once(self, link: Link, event: Event) -> None:
        """Raises BusDown. It has a source of its own, so that a failure leaves no hole in the numbering."""
        await store(link, self.sender, Shipment(secrets.token_hex(8), 0, [codec.encode(event)]))

    def shipment(self, event: Event) -> Shipment:
        body = codec.encode(event)
        self._places += 1
        return Shipment(source=self.source, first=self._places - 1, bodies=[body])

    async def store_retrying(self, shipment: Shipment) -> Link:
        """Return once the stream has it, however long the bus is down, with the link that took it."""
        while True:
            if link := self.link:
                with suppress(BusDown):
                    await store(link, self.sender, shipment)
                    return link
            await asyncio.sleep(0.25)


def _lasting_name(home: Home) -> str:
    """The same after a restart, so that a leader need not wait out its own lease."""
    file = home.subfolder("service") / "name"
    if not (file.exists() and file.read_text()):
        file.write_text(f"{name_from(socket.gethostname())[:40]}-{secrets.token_hex(2)}")
    return name_from(file.read_text())


class Ticker:
    """Tracks the ticks of one connection. One that comes back proves that all before it is folded."""

    def __init__(self) -> None:
        self._serial = secrets.randbits(48)
        self._under_way: dict[int, float] = {}
        self._sent_at = float("-inf")
        self._unanswered_since: float | None = None
        self._echoed_at: float | None = None

    @property
    def has_caught_up(self) -> bool:
        return self._echoed_at is not None

    @property
    def is_unanswered(self) -> bool:
        return self._unanswered_since is not None and time.monotonic() - self._unanswered_since > ECHO_WITHIN

    def is_current(self, within: float) -> bool:
        """Whether a recent tick came back: by the wall clock, which runs on while a laptop sleeps."""
        return self._echoed_at is not None and 0 <= time.time() - self._echoed_at < within

    def until_next(self, period: float) -> float:
        return self._sent_at + period - time.monotonic()

    def next_serial(self) -> int:
        self._serial += 1
        self._under_way[self._serial] = time.time()
        self._sent_at = time.monotonic()
        self._unanswered_since = self._unanswered_since or self._sent_at
        return self._serial

    def hear_message(self) -> None:
        self._unanswered_since = None

    def hear_echo(self, serial: int) -> None:
        self._echoed_at = self._under_way.pop(serial, self._echoed_at)
