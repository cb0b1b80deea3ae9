"""Pings an outside address. It follows a commit, so a dead bus or a stuck fold stops it too."""

from ops_console.carriers.choosing import DEADMAN
from ops_console.rules.delivery.turns import is_paused
from ops_console.service.contact import contacting
from ops_console.service.desk import Desk


async def perform(desk: Desk) -> None:
    pinged_at = 0.0
    while True:
        await desk.ready()
        world, url = desk.world, desk.config.notify.deadman_url
        if (
            url
            and world.now >= pinged_at + world.policy.notify.deadman_every
            and not is_paused(world, DEADMAN)
        ):
            from ops_console.carriers.web import ping

            pinged_at = world.now
            async with contacting(desk, DEADMAN):
                await ping(url, world.policy.filing.timeout)
