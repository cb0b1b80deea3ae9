"""Compresses tables column by column, since like values side by side take the least room.

What this has written stays in records for good, so `expanded` must always read it.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")
Table = Sequence[Any]  # Its columns.

PACK = 512  # Rows that are compressed together. To read one of them costs about a millisecond.
_OWN_CODE_FROM = 128  # Bytes. A shorter column does not repay a Huffman code of its own.


def compressed(tables: Sequence[Table]) -> bytes:
    """The tables as MessagePack in one zlib stream."""
    stream = zlib.compressobj()
    parts = [stream.compress(_array_of(len(tables)))]
    for table in tables:
        parts.append(stream.compress(_array_of(len(table))))
        for column in map(msgspec.msgpack.encode, table):
            parts.append(stream.compress(column))
            if len(column) >= _OWN_CODE_FROM:
                parts.append(stream.flush(zlib.Z_BLOCK))
    return b"".join([*parts, stream.flush()])


def expanded(data: bytes) -> list[Table]:
    try:
        tables: list[Table] = msgspec.msgpack.decode(zlib.decompress(data))
    except (zlib.error, msgspec.DecodeError, TypeError) as error:
        raise sqlite3.DatabaseError(f"packed history cannot be read ({error})") from error
    return tables


def is_intact(data: bytes) -> bool:
    """By zlib's checksum, which spares the decoding."""
    try:
        zlib.decompress(data)
    except (zlib.error, TypeError):
        return False
    return True


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def _array_of(length: int) -> bytes:
    return b"\xdd" + length.to_bytes(4)
