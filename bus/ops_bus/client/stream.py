"""Setting up the one ordered stream, and storing events in it."""

import json

from nats.js.api import DiscardPolicy, StorageType, StreamConfig
from nats.js.errors import APIError, NotFoundError

from ops_bus.client.address import is_shared
from ops_bus.client.link import LINK_ERRORS, BusDown, Link, explain
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.outbox.frames import Shipment
from ops_bus.subjects import LOG, STREAM, Sender

ACK_WITHIN = 2.0


async def ensure_stream(link: Link, config: Config) -> None:
    """Create the stream, or bring its limits in line with the config. Raises BusDown."""
    wanted = StreamConfig(
        name=STREAM,
        subjects=[LOG],
        storage=StorageType.FILE,
        discard=DiscardPolicy.OLD,
        num_replicas=config.bus.replicas,
        max_age=float(config.bus.retention),
        max_bytes=config.bus.max_megabytes * 2**20,
        # Permissions do not cover reply subjects, and an ack reads as an order to purge or delete.
        deny_purge=is_shared(config),
        deny_delete=is_shared(config),
    )
    streams = link.jsm(timeout=5)
    try:
        try:
            found = await streams.stream_info(STREAM)
        except NotFoundError:
            await streams.add_stream(wanted)
        else:
            is_clustered = found.cluster and found.cluster.name
            if config.bus.replicas > 1 and not is_clustered:  # Such an update would be accepted and ignored.
                raise APIError(description="replicas above 1 need a cluster")
            if found.config.deny_purge:  # The server never lifts it.
                wanted.deny_purge = wanted.deny_delete = True
            if _limits(found.config) != _limits(wanted):
                await streams.update_stream(wanted)
    except APIError as error:
        raise BusDown(f"the bus refused the stream {STREAM}: {error.description or 'no JetStream'}") from None
    except LINK_ERRORS as error:
        raise BusDown(f"cannot set up the stream {STREAM}: {explain(link, error)}") from None


async def store(link: Link, sender: Sender, shipment: Shipment) -> None:
    """Return once the stream has the shipment. After BusDown it may have it or not: send it again."""
    payload = codec.encode_batch(shipment.bodies, shipment.source, shipment.first)
    try:
        # No Nats-Msg-Id: the fold passes over repeats, and the server's own check makes replicas diverge.
        answer = await link.request(sender.log_subject, payload, ACK_WITHIN)
        acknowledgement = json.loads(answer.data)
    except (*LINK_ERRORS, ValueError) as error:
        raise BusDown(f"the bus did not take the events of {sender.name}: {explain(link, error)}") from None
    if refusal := acknowledgement.get("error"):
        raise BusDown(f"the bus refused the events of {sender.name}: {refusal.get('description')}")


def _limits(stream: StreamConfig) -> tuple[object, ...]:
    return stream.num_replicas, stream.max_age, stream.max_bytes, bool(stream.deny_purge)
