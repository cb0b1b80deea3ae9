"""Whose turn it is. These only read, so the service may ask them before it acts."""

from ops_console.rules.delivery.rows import Delivery, Destination, Parcel
from ops_console.rules.kernel import World
from ops_console.rules.notices.quiet import after_quiet_hours


def is_paused(world: World, destination: str) -> bool:
    known = world.get(Destination, destination)
    return known is not None and world.now < known.paused_until


def is_due(world: World, delivery: Delivery) -> bool:
    if world.now < delivery.retry_at or is_paused(world, delivery.destination):
        return False
    parcel = world.require(Parcel, delivery.parcel)
    if parcel.kind == "report" and world.now < parcel.at + world.policy.notify.group_wait:
        return False  # The night's findings are being filed, and the report should link to them.
    return parcel.kind == "finding" or parcel.wakes or after_quiet_hours(world.now, world.policy) == world.now
