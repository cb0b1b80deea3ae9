"""Bidding for a job, and learning from the service whether the bid won."""

import asyncio
from collections.abc import Iterator
from typing import Any

from ops_agents.sidecar.host import Host
from ops_bus.events.work import CheckBid, LeaseBid, SensorBid

FIRST_PAUSE, LONGEST_PAUSE = 0.005, 1.0


def pauses() -> Iterator[float]:
    """Between two questions to the service."""
    pause = FIRST_PAUSE
    while True:
        yield pause
        pause = min(2 * pause, LONGEST_PAUSE)


async def settle(host: Host, bid: SensorBid | LeaseBid | CheckBid, topic: str) -> dict[str, Any]:
    """The answer on `topic`, once the bid has been folded. It waits for as long as that takes."""
    source, place = host.publish(bid)
    waits = pauses()
    while True:
        await asyncio.sleep(next(waits))
        if await host.ask("folded", source=source, place=place):
            answer: dict[str, Any] | None = await host.ask(topic, bid=bid.bid)
            if answer is not None:
                return answer
