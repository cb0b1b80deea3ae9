"""The format of an outbox file: its name, and a row of frames.

Each frame stands alone, so damage costs only the frames that it touches.
"""

import os
import struct
import time
from collections.abc import Iterator
from typing import NamedTuple
from zlib import crc32

from ops_bus.subjects import Role, Sender, checked_name

MAX_SHIPMENT_BYTES = 512 * 1024  # Half of what NATS takes by default.
MAX_SHIPMENT_EVENTS = 500

_MARK = b"\xc1\xffO1"  # Never occurs in UTF-8, so no text can pose as a frame. The 1 is the version.
_HEAD = struct.Struct("<4sIII")  # Mark, place, length, checksum.


class Shipment(NamedTuple):
    """Consecutive events that travel as one message."""

    source: str
    first: int
    bodies: list[bytes]


class FileName(NamedTuple):
    """The name of an outbox file. `source` is the random id that its events bear."""

    created: int  # Nanoseconds. It comes first, so that the files of one-shot processes ship in order.
    sender: Sender
    source: str

    @classmethod
    def new(cls, sender: Sender) -> "FileName":
        return cls(time.time_ns(), sender, os.urandom(8).hex())

    @classmethod
    def parse(cls, name: str) -> "FileName | None":
        try:
            created, role, sender, source = name.split(".")
            return cls(int(created), Sender(Role(role), checked_name(sender)), checked_name(source))
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"{self.created}.{self.sender.role}.{self.sender.name}.{self.source}"


def frame(place: int, body: bytes) -> bytes:
    return _HEAD.pack(_MARK, place, len(body), crc32(body, place + 1)) + body


def unframe(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The place and body of every whole frame."""
    at = 0
    while 0 <= (at := data.find(_MARK, at)) <= len(data) - _HEAD.size:
        _, place, length, checksum = _HEAD.unpack_from(data, at)
        start = at + _HEAD.size
        body = data[start : start + length] if length <= MAX_SHIPMENT_BYTES else b""
        if body and len(body) == length and crc32(body, place + 1) == checksum:
            yield place, body
            at = start + length
        else:
            at += 1


def shipments(source: str, data: bytes) -> Iterator[Shipment]:
    """The frames of one file, in as few shipments as the limits and any gaps allow."""
    first, size = 0, 0
    bodies: list[bytes] = []
    for place, body in unframe(data):
        is_full = size + len(body) > MAX_SHIPMENT_BYTES or len(bodies) == MAX_SHIPMENT_EVENTS
        if bodies and (is_full or place != first + len(bodies)):
            yield Shipment(source, first, bodies)
            bodies = []
        if not bodies:
            first, size = place, 0
        bodies.append(body)
        size += len(body)
    if bodies:
        yield Shipment(source, first, bodies)
