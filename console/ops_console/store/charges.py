"""Charges have a narrow table of their own: each turn leaves one for good, and it is fetched only by id.

Old ones move on into compressed packs, where a checksum of the id finds them. One that changes after that is
in the table again, and its latest version holds. The rules never remove one.
"""

import sqlite3
from collections.abc import Sequence
from functools import lru_cache
from math import inf
from typing import Any
from zlib import crc32

from ops_console.kernel.memory import R
from ops_console.store.charge_columns import from_columns
from ops_console.store.compression import PACK, batches, compressed, expanded
from ops_console.store.transaction import Statements

_UNPACKED = 2**62  # In place of a pack's number, and later than any.
# Nearly every look misses, so this asks for as little as it can.
_PLACES = f"""
    SELECT {_UNPACKED} FROM charges WHERE id = ? UNION ALL SELECT pack FROM packed_charges WHERE checksum = ?
"""


def get(connection: sqlite3.Connection, kind: type[R], charge_id: str) -> R | None:
    for (pack,) in sorted(connection.execute(_PLACES, (charge_id, _checksum(charge_id))), reverse=True):
        if pack == _UNPACKED:
            found = connection.execute("SELECT * FROM charges WHERE id = ?", (charge_id,)).fetchone()
            # If it is gone, another connection has just packed it.
            return from_columns(kind, found) if found else get(connection, kind, charge_id)
        (data,) = connection.execute("SELECT data FROM charge_packs WHERE number = ?", (pack,)).fetchone()
        if found := _charges_in(data).get(charge_id):
            return from_columns(kind, found)
    return None


def between(
    connection: sqlite3.Connection, kind: type[R], since: float | None, until: float | None
) -> list[R]:
    """In order of time. It reads all that are not packed, since only a calendar that is set back asks."""
    since, until = -inf if since is None else since, inf if until is None else until
    ids = {each for (each,) in connection.execute("SELECT id FROM charges WHERE at >= ?", (since,))}
    for (data,) in connection.execute("SELECT data FROM charge_packs WHERE last_at >= ?", (since,)):
        ids.update(_charges_in(data))
    latest = filter(None, (get(connection, kind, each) for each in ids))
    return sorted((row for row in latest if since <= row.at < until), key=lambda row: (row.at, row.id))


def packing(connection: sqlite3.Connection, until: float) -> Statements:
    """What moves the charges up to this time into packs, by run, as an import would ask for them again."""
    old = connection.execute("SELECT * FROM charges WHERE at <= ? ORDER BY run, at", (until,))
    (first,) = connection.execute("SELECT coalesce(max(number), 0) + 1 FROM charge_packs").fetchone()
    packs, checksums, moved = [], [], []
    for number, pack in enumerate(batches(old, PACK), first):
        ids, times, *_ = columns = list(zip(*pack, strict=True))
        packs.append((number, max(times), compressed([columns])))
        checksums += [(checksum, number) for checksum in set(map(_checksum, ids))]
        moved += [charge[:2] for charge in pack]
    return [
        ("INSERT INTO charge_packs VALUES (?, ?, ?)", packs),
        ("INSERT INTO packed_charges VALUES (?, ?)", sorted(checksums)),
        # One that has changed since it was read here has a new time, and stays.
        ("DELETE FROM charges WHERE id = ? AND at = ?", sorted(moved)),
    ]


def _checksum(charge_id: str) -> int:
    """Signed, which SQLite stores in four bytes. Two ids with one checksum cost a look into one more pack."""
    return crc32(charge_id.encode()) - 2**31


@lru_cache(maxsize=4)
def _charges_in(data: bytes) -> dict[str, Sequence[Any]]:
    (columns,) = expanded(data)
    return {charge[0]: charge for charge in zip(*columns, strict=True)}
