"""Makes smaller shipments of one that is too large for the server."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ops_bus.frames import Shipment
from ops_bus.subjects import Role, Sender
from ops_bus.warning import warn_once

CUT = " [… cut to fit the bus …] "
_SHORTEST_CUT = 400  # Characters. Ids and names are shorter, and so stay whole.


def smaller(sender: Sender, shipment: Shipment) -> list[Shipment]:
    """The same places in smaller messages. Empty if there is nothing left to save."""
    source, first, bodies = shipment
    if half := len(bodies) // 2:
        return [Shipment(source, first, bodies[:half]), Shipment(source, first + half, bodies[half:])]
    warn_once("too large", f"an event of {sender.name} is too large for the bus; raise the server's limit")
    body = _shortened(sender, bodies[0])
    return [Shipment(source, first, [body])] if len(body) < len(bodies[0]) else []


def _shortened(sender: Sender, body: bytes) -> bytes:
    """A report is worth having with less text. An order or a policy is not, since its meaning may change."""
    event = msgspec.msgpack.decode(body)
    if sender.role in (Role.AGENT, Role.SIDECAR):
        holder, key = max(_texts(event), key=lambda place: len(place[0][place[1]]))
        if len(text := holder[key]) > _SHORTEST_CUT:
            kept = len(text) // 3
            holder[key] = text[:kept] + CUT + text[-kept:]
            return msgspec.msgpack.encode(event)
    # No event has such a type, so the service sets it aside, and gives these words as the reason.
    return msgspec.msgpack.encode({"type": f"{event['type']}, too large for the bus at {len(body):,} bytes"})


def _texts(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Where each text in a decoded event is: its map or list, and its key there."""
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(value, str):
            yield holder, key
        elif isinstance(value, dict | list):
            yield from _texts(value)
