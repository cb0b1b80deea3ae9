"""What the bus stores: the one ordered stream of events, and a bucket of checkpoints for each agent.

Whoever may create a stream or a consumer, or get a message directly, can make the server copy the log or
write to any subject. So a confined agent asks a service for its bucket, and reads it chunk by chunk.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nats.aio.msg import Msg
from nats.errors import NoRespondersError
from nats.js.api import DiscardPolicy, StorageType, StreamConfig
from nats.js.errors import APIError, BucketNotFoundError, NotFoundError
from nats.js.object_store import OBJ_CHUNKS_PRE_TEMPLATE, OBJ_STREAM_TEMPLATE, ObjectStore

from ops_bus.client.link import LINK_ERRORS, BusDown, Link, explain, is_shared
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.outbox import Shipment
from ops_bus.subjects import LOG, STREAM, Role, Sender, checked_name

ACK_WITHIN = 2.0
KEEP_OBJECTS = 86400.0

_REQUEST = "ops.bucket.{agent}"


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


async def put_object(link: Link, agent: str, name: str, data: bytes) -> None:
    """Raises BusDown."""
    with _as_bus_down(link, agent):
        await (await _open(link, agent)).put(name, data)


async def get_object(link: Link, agent: str, name: str) -> bytes:
    """Raises BusDown, or KeyError if the object, or any part of it, is not there."""
    bucket, jetstream = _bucket_of(agent), link.jetstream()
    with _as_bus_down(link, agent):
        try:
            info = await (await jetstream.object_store(bucket)).get_info(name)
            stream = OBJ_STREAM_TEMPLATE.format(bucket=bucket)
            subject = OBJ_CHUNKS_PRE_TEMPLATE.format(bucket=bucket, obj=info.nuid)
            chunks, sequence = [], 0
            for _ in range(info.chunks or 0):
                chunk = await jetstream.get_msg(stream, sequence + 1, subject, next=True)
                chunks.append(chunk.data or b"")
                sequence = chunk.seq or sequence
        except NotFoundError:
            raise KeyError(name) from None
    return b"".join(chunks)


async def serve_buckets(link: Link, replicas: int) -> None:
    """From now on, create the bucket of any agent that asks."""

    async def create(request: Msg) -> None:
        agent = Sender(Role.AGENT, request.subject.rpartition(".")[2])
        if not request.reply.startswith(f"{agent.reply_prefix}."):
            return  # An answer to any other subject would lend the agent the service's permissions.
        with suppress(*LINK_ERRORS, ValueError):  # The agent finds no bucket, and fails loudly.
            await _create(link, agent.name, replicas)
            await request.respond(b"")

    await link.subscribe(_REQUEST.format(agent="*"), queue="services", cb=create)


async def _open(link: Link, agent: str) -> ObjectStore:
    with suppress(BucketNotFoundError):
        return await link.jetstream().object_store(_bucket_of(agent))
    try:
        await link.request(_REQUEST.format(agent=agent), timeout=5)
    except NoRespondersError:  # With no service running, credentials that are not confined can do it.
        return await _create(link, agent, replicas=1)
    return await link.jetstream().object_store(_bucket_of(agent))


async def _create(link: Link, agent: str, replicas: int) -> ObjectStore:
    return await link.jetstream().create_object_store(_bucket_of(agent), ttl=KEEP_OBJECTS, replicas=replicas)


def _bucket_of(agent: str) -> str:
    return f"ops-checkpoints-{checked_name(agent)}"


@contextmanager
def _as_bus_down(link: Link, agent: str) -> Iterator[None]:
    try:
        yield
    except LINK_ERRORS as error:
        raise BusDown(f"cannot use the bucket {_bucket_of(agent)}: {explain(link, error)}") from None
