"""Contact with a destination."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ops_bus.events.deliveries import DestinationAnswered, DestinationFailed
from ops_console.destinations.outcome import Undelivered
from ops_console.rules.notify.rows import Destination
from ops_console.service.desk import EffectContext

# One exchange at a time with each, so that a rate limit is on record before the next request.
floor: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


@asynccontextmanager
async def contacting(desk: EffectContext, destination: str) -> AsyncIterator[None]:
    """A routine contact enters the log only if it fails, or ends a run of failures."""
    try:
        yield
    except Undelivered as error:
        await desk.publish(DestinationFailed(destination=destination, error=str(error), wait=error.wait))
    else:
        if (known := desk.world.get(Destination, destination)) and known.is_open:
            await desk.publish(DestinationAnswered(destination=destination))
