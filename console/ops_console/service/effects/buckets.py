"""Creates checkpoint buckets for agents on a shared bus, whose own credentials do not allow it."""

import asyncio
from contextlib import suppress

from ops_bus.client.address import is_shared
from ops_bus.client.buckets import serve_buckets
from ops_bus.client.link import LINK_ERRORS, close_link, open_link
from ops_bus.subjects import Role, Sender
from ops_console.service.context import EffectContext


async def perform(desk: EffectContext) -> None:
    while is_shared(desk.config):
        with suppress(*LINK_ERRORS):
            link = await open_link(desk.home, desk.config, Sender(Role.SERVICE, "buckets"))
            try:
                await serve_buckets(link, desk.config.bus.replicas)
                while not link.is_closed:
                    await asyncio.sleep(1)
            finally:
                await close_link(link)
        await asyncio.sleep(1)
