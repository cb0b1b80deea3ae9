"""Events as bytes. A message on the log is a batch; each event in it is decoded, and may fail, alone."""

from contextlib import suppress
from functools import cache, reduce
from operator import or_
from typing import TypeVar

import msgspec

from ops_bus.events.base import Count, Event
from ops_bus.events.masking import masked

MAX_EVENT_BYTES = 256 * 1024

E = TypeVar("E", bound=Event)


class BadEvent(ValueError):
    """An event that is malformed, unknown or too large."""


class Batch(msgspec.Struct, omit_defaults=True):
    """A message on the log is a MessagePack map. An invalid event in it is set aside and counted, and the
    rest are applied.
    """

    # Maps like the lines of `emit`, without `agent`. `v`, the version, defaults to 1.
    events: list[msgspec.Raw]
    source: str = ""  # A random id for this sequence of events. Without it, a resent event counts twice.
    first: Count = 0  # The position of the first event in that sequence, from 0.


@cache
def event_types() -> tuple[type[Event], ...]:
    """Every event class that names its own tag."""
    # Imported late, since a process that only encodes needs few of them.
    from ops_bus.events import findings, history, jobs, labels, runs, tasks, watch

    found = {
        member
        for family in (findings, history, jobs, labels, runs, tasks, watch)
        for member in vars(family).values()
        if isinstance(member, type) and issubclass(member, Event) and tag_of(member) != member.__name__
    }
    return tuple(sorted(found, key=tag_of))


@cache
def tag_of(kind: type[Event]) -> str:
    return str(kind.__struct_config__.tag)


@cache
def _decoder() -> msgspec.msgpack.Decoder[Event]:
    return msgspec.msgpack.Decoder(reduce(or_, event_types()))


_encode = msgspec.msgpack.Encoder().encode
_decode_batch = msgspec.msgpack.Decoder(Batch).decode


def as_sent(event: E) -> E:
    """The event masked. One that is far too large is refused first, since masking it would take long."""
    with suppress(
        UnicodeError, TypeError, OverflowError
    ):  # Masking mends the first, and `encode` names the others.
        if len(body := _encode(event)) > 4 * MAX_EVENT_BYTES:
            _check_size(body)
    return masked(event)


def encode(event: Event) -> bytes:
    """Every event is masked here, so no way to the bus or to an outbox can leave that out."""
    body = _encode(as_sent(event))
    _check_size(body)
    return body


def decode(body: bytes | msgspec.Raw) -> Event:
    _check_size(body)
    try:
        return _decoder().decode(body)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadEvent(str(error)) from error


def encode_batch(bodies: list[bytes], source: str = "", first: int = 0) -> bytes:
    return _encode(Batch([msgspec.Raw(body) for body in bodies], source, first))


def decode_batch(payload: bytes) -> Batch:
    try:
        return _decode_batch(payload)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise BadEvent(f"not a batch of events: {error}") from error


def _check_size(body: bytes | msgspec.Raw) -> None:
    if len(body) > MAX_EVENT_BYTES:
        raise BadEvent(f"the event takes {len(body):,} bytes; the limit is {MAX_EVENT_BYTES:,}")
