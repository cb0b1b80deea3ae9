"""What the bus stores: the one ordered stream of events, and a bucket of checkpoints for each agent.

Whoever may create a stream or a consumer, or get a message directly, can make the server copy the log or
write to any subject. So a confined agent asks a service for its bucket, and reads it chunk by chunk.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from nats.aio.msg import Msg
from nats.errors import NoRespondersError
from nats.js.api import ObjectMeta, ObjectMetaOptions
from nats.js.errors import APIError, BucketNotFoundError, NotFoundError
from nats.js.object_store import (
    OBJ_ALL_CHUNKS_PRE_TEMPLATE,
    OBJ_ALL_META_PRE_TEMPLATE,
    OBJ_CHUNKS_PRE_TEMPLATE,
    OBJ_STREAM_TEMPLATE,
    ObjectStore,
)

from ops_bus.client import fitting, streams
from ops_bus.client.link import LINK_ERRORS, BusDown, Link, cause_of, explain, is_shared
from ops_bus.config.schema import Config
from ops_bus.events import codec
from ops_bus.frames import Shipment
from ops_bus.subjects import LOG, STREAM, Role, Sender, checked_name

ACK_WITHIN = 2.0
KEEP_OBJECTS = 86400
MAX_CHUNK_BYTES = 128 * 1024
# For larger checkpoints, an operator raises `max_bytes` on the stream OBJ_ops-checkpoints-AGENT.
BUCKET_MEGABYTES = (64, 16, 4, 1)  # Tried in turn, where an account wants a size and sets that much aside.

_REQUEST = "ops.bucket.{agent}"
_MESSAGE_TOO_LARGE, _NAME_IN_USE = 10054, 10058
_BAD_SIZE = (10002, 10005, 10047, 10113, 10122)  # The server's codes for a size that is missing or too large.


async def ensure_stream(link: Link, config: Config) -> None:
    """Create the stream, or bring its limits in line with the config. Raises BusDown."""
    ours: streams.Settings = {
        "num_replicas": config.bus.replicas,
        "max_age": round(config.bus.retention * streams.SECOND),
        "max_bytes": config.bus.max_megabytes * 2**20,
    }
    if is_shared(config):
        # Permissions do not cover reply subjects, and an ack reads as an order to purge or delete.
        ours |= {"deny_purge": True, "deny_delete": True}
    try:
        try:
            found = await streams.describe(link, STREAM)
        except NotFoundError:
            await streams.create(link, {"name": STREAM, "subjects": [LOG], "storage": "file", **ours})
        else:
            await _bring_in_line(link, found, ours)
    except APIError as error:
        advice = "; see bus.max_megabytes and bus.replicas" if error.err_code in _BAD_SIZE else ""
        raise BusDown(f"the bus refused the stream {STREAM}: {cause_of(error)}{advice}") from None
    except NoRespondersError:
        raise BusDown(f"cannot set up the stream {STREAM}: the bus has no JetStream") from None
    except LINK_ERRORS as error:
        raise BusDown(f"cannot set up the stream {STREAM}: {explain(link, error)}") from None


async def _bring_in_line(link: Link, found: dict[str, Any], ours: streams.Settings) -> None:
    """Every other setting is the operator's, and stays."""
    if ours["num_replicas"] > 1 and not found.get("cluster", {}).get("name"):
        raise APIError(description="replicas above 1 need a cluster")  # It would be accepted and ignored.
    if (wanted := found["config"] | ours) != found["config"]:
        window = min(wanted.get("duplicate_window", 0), wanted["max_age"])  # The server takes no longer one.
        await streams.update(link, wanted | {"duplicate_window": window})


async def store(link: Link, sender: Sender, shipment: Shipment) -> None:
    """Return once the stream has the shipment. After BusDown it may have it or not: send it again."""
    payload = codec.encode_batch(shipment.bodies, shipment.source, shipment.first)
    if len(payload) <= link.max_payload and await _is_taken(link, sender, payload):
        return
    if not (parts := fitting.smaller(sender, shipment)):
        raise BusDown(f"the bus refused the events of {sender.name}: it takes not even {len(payload)} bytes")
    for part in parts:
        await store(link, sender, part)


async def _is_taken(link: Link, sender: Sender, payload: bytes) -> bool:
    """False if it is too large for the stream. Raises BusDown."""
    try:
        # No Nats-Msg-Id: the fold passes over repeats, and the server's own check makes replicas diverge.
        answer = await link.request(sender.log_subject, payload, ACK_WITHIN)
        refusal = json.loads(answer.data).get("error")
    except (*LINK_ERRORS, ValueError) as error:
        raise BusDown(f"the bus did not take the events of {sender.name}: {explain(link, error)}") from None
    if refusal and refusal.get("err_code") != _MESSAGE_TOO_LARGE:
        raise BusDown(f"the bus refused the events of {sender.name}: {refusal.get('description')}")
    return not refusal


async def put_object(link: Link, agent: str, name: str, data: bytes) -> None:
    """Raises BusDown."""
    chunks = ObjectMetaOptions(max_chunk_size=min(MAX_CHUNK_BYTES, link.max_payload // 2))
    with _as_bus_down(link, agent):
        bucket = await _open(link, agent)
        size = (await bucket.status()).stream_info.config.max_bytes or -1
        if 0 < size < len(data) * 1.1:  # It would push out its own beginning. Chunks take some room too.
            raise BusDown(f"it holds {size:,} bytes, which is too few for a checkpoint of {len(data):,}")
        await bucket.put(name, data, ObjectMeta(name=name, options=chunks))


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
        refusal = ""
        try:
            await _create(link, agent.name, replicas)
        except (*LINK_ERRORS, ValueError) as error:
            refusal = explain(link, error)
        with suppress(*LINK_ERRORS):
            await request.respond(refusal.encode())

    await link.subscribe(_REQUEST.format(agent="*"), queue="services", cb=create)


async def _open(link: Link, agent: str) -> ObjectStore:
    with suppress(BucketNotFoundError):
        return await link.jetstream().object_store(_bucket_of(agent))
    try:
        answer = await link.request(_REQUEST.format(agent=agent), timeout=2 * streams.ANSWER_WITHIN)
    except NoRespondersError:  # With no service running, credentials that are not confined can do it.
        await _create(link, agent, replicas=1)
    else:
        if answer.data:
            raise BusDown(f"the service could not create it: {answer.data.decode(errors='replace')}")
    return await link.jetstream().object_store(_bucket_of(agent))


async def _create(link: Link, agent: str, replicas: int) -> None:
    bucket = _bucket_of(agent)
    subjects = (OBJ_ALL_CHUNKS_PRE_TEMPLATE, OBJ_ALL_META_PRE_TEMPLATE)
    settings = {
        "name": OBJ_STREAM_TEMPLATE.format(bucket=bucket),
        "subjects": [subject.format(bucket=bucket) for subject in subjects],
        "storage": "file",
        "num_replicas": replicas,
        "max_age": KEEP_OBJECTS * streams.SECOND,
        "discard": "old",  # Checkpoints that were resumed long ago must not keep a new one out.
        "allow_rollup_hdrs": True,
        "allow_direct": True,
    }
    sizes = [-1, *(megabytes * 2**20 for megabytes in BUCKET_MEGABYTES)]
    for size in sizes:
        try:
            return await streams.create(link, settings | {"max_bytes": size})
        except APIError as error:
            if error.err_code == _NAME_IN_USE:  # Another leg of the agent asked first.
                return None
            if error.err_code not in _BAD_SIZE or size == sizes[-1]:
                raise
    return None


def _bucket_of(agent: str) -> str:
    return f"ops-checkpoints-{checked_name(agent)}"


@contextmanager
def _as_bus_down(link: Link, agent: str) -> Iterator[None]:
    try:
        yield
    except LINK_ERRORS as error:
        raise BusDown(f"cannot use the bucket {_bucket_of(agent)}: {explain(link, error)}") from None
