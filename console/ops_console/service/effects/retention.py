"""Prunes this service's own record, after a backup. A standby does so too, so it waits for no lead."""

import asyncio

from ops_console.backup.files import create_backup
from ops_console.service.context import EffectContext
from ops_console.store.pruning import is_due, prune

FIRST_LOOK, LOOK_EVERY = 60, 3600


async def perform(desk: EffectContext) -> None:
    await asyncio.sleep(FIRST_LOOK)  # Watching again comes first.
    while True:
        settings = desk.config.record
        if await asyncio.to_thread(is_due, desk.home.database, settings):
            await asyncio.to_thread(create_backup, desk.home, "pruning")
            steps = prune(desk.home.database, settings)
            while await asyncio.to_thread(next, steps, "done") is None:
                await asyncio.sleep(0.2)  # The service's own commits get their turn.
        await asyncio.sleep(LOOK_EVERY)
