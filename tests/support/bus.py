"""A bus without a service: `local_bus` starts it, `linked` connects, and `log_of` reads its stream back."""

import asyncio
from contextlib import asynccontextmanager, contextmanager
from typing import NamedTuple

from ops_bus.client.jetstream import ensure_stream
from ops_bus.client.link import close_link, open_link
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.events.base import Event
from ops_bus.server import LocalServer
from ops_bus.subjects import STREAM, Role, Sender

SERVICE = Sender(Role.SERVICE, "test")
DEFAULTS = Config()


class Stored(NamedTuple):
    sender: Sender
    source: str
    place: int
    event: Event


@asynccontextmanager
async def linked(home, config=DEFAULTS, sender=SERVICE):
    link = await open_link(home, config, sender)
    try:
        yield link
    finally:
        await close_link(link)


@contextmanager
def local_bus(home):
    async def create_stream():
        async with linked(home) as link:
            await ensure_stream(link, DEFAULTS)

    server = LocalServer(home)
    try:
        server.start()
        asyncio.run(create_stream())
        yield server
    finally:
        server.stop()


async def read_log(link, agent=None):
    """The stored events, or those of one sender. As in the fold, one that was sent again counts once."""
    streams = link.jsm()
    state = (await streams.stream_info(STREAM)).state
    found = {}
    for sequence in range(max(state.first_seq, 1), state.last_seq + 1):
        message = await streams.get_msg(STREAM, sequence)
        sender = Sender.of(message.subject)
        if agent in (None, sender.name):
            batch = codec.decode_batch(message.data)
            for place, body in enumerate(batch.events, batch.first):
                event_id = (sender, batch.source or sequence, place)
                found.setdefault(event_id, Stored(sender, batch.source, place, codec.decode(body)))
    return list(found.values())


def log_of(home, agent=None, config=DEFAULTS):
    async def read():
        async with linked(home, config) as link:
            return await read_log(link, agent)

    return asyncio.run(read())


def titles(stored):
    return [item.event.title for item in stored]
