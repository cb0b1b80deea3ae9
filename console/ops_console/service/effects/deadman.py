"""Pings an outside address. It follows a commit, so a dead bus or a stuck fold stops it too."""

from ops_console.rules.notify.delivery import is_paused
from ops_console.service.context import EffectContext
from ops_console.service.deliveries import DEADMAN, contacting


async def perform(desk: EffectContext) -> None:
    pinged_at = 0.0
    while True:
        await desk.ready()
        world, url = desk.world, desk.config.notify.deadman_url
        if (
            url
            and world.now >= pinged_at + world.policy.notify.deadman_every
            and not is_paused(world, DEADMAN)
        ):
            from ops_console.destinations.web import ping

            pinged_at = world.now
            async with contacting(desk, DEADMAN):
                await ping(url, world.policy.filing.timeout)
