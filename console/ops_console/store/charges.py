"""Charges have a narrow table of their own: each turn leaves one for good, and it is fetched only by id.

Ids are random, so a commit rewrites an index page for nearly each. An index of checksums has few pages.
Old charges move on into compressed packs. One that changes after that is in the table again, and its latest
version holds. The rules never remove one.
"""

import sqlite3
from collections.abc import Sequence
from functools import lru_cache
from math import inf
from typing import Any

from ops_console.kernel.memory import R
from ops_console.store.charge_columns import checksum_of, from_columns
from ops_console.store.compression import PACK, batches, compressed, expanded
from ops_console.store.transaction import Statements

# Nearly every look misses, so the first asks for as little as it can.
_ANY = "SELECT 1 FROM charges WHERE checksum = ?1 UNION ALL SELECT 1 FROM packed_charges WHERE checksum = ?1"
_UNPACKED = "SELECT * FROM charges WHERE checksum = ? AND id = ?"
_PACKS = (
    "SELECT data FROM packed_charges JOIN charge_packs ON number = pack WHERE checksum = ? ORDER BY pack DESC"
)
# From the first that is late enough, since any after it may have a newer version.
_PACKS_SINCE = """
    SELECT data FROM charge_packs WHERE number >= (SELECT min(number) FROM charge_packs WHERE last_at >= ?)
    ORDER BY number
"""


def get(connection: sqlite3.Connection, kind: type[R], charge_id: str) -> R | None:
    checksum = checksum_of(charge_id)
    if connection.execute(_ANY, (checksum,)).fetchone() is None:
        return None
    if found := connection.execute(_UNPACKED, (checksum, charge_id)).fetchone():
        return from_columns(kind, found[:-1])
    # The packs come second, since another connection may be moving it there.
    for (data,) in connection.execute(_PACKS, (checksum,)).fetchall():
        if found := _charges_in(data).get(charge_id):
            return from_columns(kind, found)
    return None


def between(
    connection: sqlite3.Connection, kind: type[R], since: float | None, until: float | None
) -> list[R]:
    """In order of time. It reads all that are not packed, since only a calendar that is set back asks."""
    since, until = -inf if since is None else since, inf if until is None else until
    latest: dict[str, Sequence[Any]] = {}
    for (data,) in connection.execute(_PACKS_SINCE, (since,)):
        latest.update(_charges_in(data))
    for charge in connection.execute("SELECT * FROM charges"):
        if charge[1] >= since or charge[0] in latest:
            latest[charge[0]] = charge[:-1]
    rows = (from_columns(kind, charge) for charge in latest.values() if since <= charge[1] < until)
    return sorted(rows, key=lambda row: (row.at, row.id))


def packing(connection: sqlite3.Connection, until: float) -> Statements:
    """What moves the charges up to this time into packs, by run, as an import would ask for them again."""
    old = connection.execute("SELECT * FROM charges WHERE at <= ? ORDER BY run, at", (until,))
    (first,) = connection.execute("SELECT coalesce(max(number), 0) + 1 FROM charge_packs").fetchone()
    packs, checksums, moved = [], [], []
    for number, pack in enumerate(batches(old, PACK), first):
        *columns, sums = zip(*pack, strict=True)
        ids, times, *_ = columns
        packs.append((number, max(times), compressed([columns])))
        checksums += [(checksum, number) for checksum in set(sums)]
        moved += list(zip(sums, ids, times, strict=True))
    return [
        ("INSERT INTO charge_packs VALUES (?, ?, ?)", packs),
        ("INSERT INTO packed_charges VALUES (?, ?)", sorted(checksums)),
        # One that has changed since it was read here has a new time, and stays.
        ("DELETE FROM charges WHERE checksum = ? AND id = ? AND at = ?", sorted(moved)),
    ]


@lru_cache(maxsize=4)
def _charges_in(data: bytes) -> dict[str, Sequence[Any]]:
    (columns,) = expanded(data)
    return {charge[0]: charge for charge in zip(*columns, strict=True)}
