"""Masks a message of the log again, for a reader that knows secrets which its sender did not."""

from msgspec.msgpack import encode

from ops_bus.credentials import known_secrets
from ops_bus.events.codec import BadEvent, decode, decode_batch, encode_batch
from ops_bus.events.masking import masked


def without_known_values(payload: bytes) -> bytes:
    """The events keep their places in the batch, by which one that comes twice counts once."""
    if not known_secrets().are_in(payload):
        return payload
    try:
        batch = decode_batch(payload)
    except BadEvent:
        return _masked_again(payload)
    return encode_batch([_masked_again(bytes(body)) for body in batch.events], batch.source, batch.first)


def _masked_again(body: bytes) -> bytes:
    if not known_secrets().are_in(body):
        return body
    try:
        return encode(masked(decode(body)))
    except BadEvent:  # The record keeps what it does not understand too.
        return encode(known_secrets().removed_from(body.decode(errors="replace")))
