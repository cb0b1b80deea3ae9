"""Takes each parcel to its destinations. Each is served in turn, and a slow one holds up no other."""

import asyncio
import logging
from contextlib import suppress

from ops_bus.events.deliveries import (
    DeliveryBegun,
    DeliveryMade,
    DestinationFailed,
    DestinationRemoved,
    ParcelRouted,
)
from ops_console.destinations.contract import Overtaken, Undelivered
from ops_console.rules.notify.delivery import is_due
from ops_console.rules.notify.rows import Delivery, Destination, Parcel
from ops_console.service.context import EffectContext
from ops_console.service.deliveries import Carrier, carriers_for, destinations_in, floor

_log = logging.getLogger(__name__)


async def perform(desk: EffectContext) -> None:
    attempts: dict[str, asyncio.Task[None]] = {}
    async with asyncio.TaskGroup() as tasks:
        while True:
            await desk.ready()
            await _route(desk)
            for delivery in desk.world.queue(Delivery, "undelivered"):
                name = delivery.destination
                if (name not in attempts or attempts[name].done()) and is_due(desk.world, delivery):
                    attempts[name] = tasks.create_task(_serve(desk, name))


async def _route(desk: EffectContext) -> None:
    """New parcels, and those still bound for a destination that the config no longer has."""
    world, current = desk.world, destinations_in(desk.config)
    stranded = {
        each.parcel for each in world.queue(Delivery, "undelivered") if each.destination not in current
    }
    parcels = [*world.open(Parcel), *(world.require(Parcel, each) for each in sorted(stranded))]
    await desk.publish(
        *(
            ParcelRouted(parcel=each.id, destinations=tuple(carriers_for(desk.config, each)))
            for each in parcels
        ),
        *(
            DestinationRemoved(destination=each.id)
            for each in world.open(Destination)
            if each.id not in current
        ),
    )


async def _serve(desk: EffectContext, destination: str) -> None:
    async with floor[destination]:
        while desk.is_acting and (delivery := _next_for(desk, destination)):
            parcel = desk.world.require(Parcel, delivery.parcel)
            if (carrier := carriers_for(desk.config, parcel).get(destination)) is None:
                return
            await desk.publish(DeliveryBegun(delivery=delivery.id))
            if desk.is_acting and desk.world.require(Delivery, delivery.id).may("fail"):
                with suppress(Overtaken):
                    await desk.publish(await _attempt(desk, carrier, parcel, delivery))


def _next_for(desk: EffectContext, destination: str) -> Delivery | None:
    waiting = (each for each in desk.world.queue(Delivery, "undelivered") if each.destination == destination)
    due = (each for each in waiting if is_due(desk.world, each))
    return min(due, key=lambda delivery: delivery.attempts, default=None)  # One that always fails goes last.


async def _attempt(
    desk: EffectContext, carrier: Carrier, parcel: Parcel, delivery: Delivery
) -> DeliveryMade | DestinationFailed:
    try:
        url, issue = await carrier(desk, parcel)
        return DeliveryMade(delivery=delivery.id, url=url, issue=issue)
    except Overtaken:
        raise
    except Undelivered as error:
        failure = error
    except Exception as error:  # A fault of ours must show as a failing destination too.
        _log.exception("delivery %s failed", delivery.id)
        failure = Undelivered(f"{type(error).__name__}; see the service's log")
    return DestinationFailed(
        destination=delivery.destination, delivery=delivery.id, error=str(failure), wait=failure.wait
    )
