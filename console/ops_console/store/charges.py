"""Charges have a narrow table of their own: each turn leaves one for good, and it is fetched only by id.

The rules never remove one. A field that `Charge` gains needs a column here.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from math import inf
from typing import TYPE_CHECKING, Any, cast

import msgspec

from ops_console.kernel.memory import R
from ops_console.kernel.row import Row

if TYPE_CHECKING:  # Most commands need no rule of spend, and start sooner without.
    from ops_console.rules.spend import Charge

KIND = "charge"


def columns_of(row: Row) -> tuple[object, ...]:
    charge = cast("Charge", row)
    amount, tokens = charge.amount, charge.amount.tokens
    return (
        charge.id,
        charge.at,
        charge.run,
        tokens.input,
        tokens.output,
        tokens.cache_read,
        tokens.cache_write,
        amount.usd,
        amount.unpriced,
        amount.presumed_usd,
        charge.model,
        msgspec.json.encode(charge.models).decode() if charge.models else "",
        charge.session,
        charge.after_total,
    )


def get(connection: sqlite3.Connection, kind: type[R], charge_id: str) -> R | None:
    # Nearly every look misses, and Python names each column of a query even then.
    if connection.execute("SELECT 1 FROM charges WHERE id = ?", (charge_id,)).fetchone() is None:
        return None
    return _from_columns(
        kind, connection.execute("SELECT * FROM charges WHERE id = ?", (charge_id,)).fetchone()
    )


def between(
    connection: sqlite3.Connection,
    kind: type[R],
    since: float | None,
    until: float | None,
    newest_first: bool,
) -> Iterator[R]:
    """It reads the whole table. An index by time would serve only a calendar that is set back."""
    sql = f"SELECT * FROM charges WHERE at >= ? AND at < ? ORDER BY at {'DESC' if newest_first else ''}"
    times = (-inf if since is None else since, inf if until is None else until)
    return (_from_columns(kind, columns) for columns in connection.execute(sql, times))


def _from_columns(kind: type[R], columns: Sequence[Any]) -> R:
    charge_id, at, run, *counts, usd, unpriced, presumed_usd, model, models, session, after_total = columns
    tokens = dict(zip(("input", "output", "cache_read", "cache_write"), counts, strict=True))
    fields = {
        "id": charge_id,
        "at": at,
        "run": run,
        "amount": {"tokens": tokens, "usd": usd, "unpriced": unpriced, "presumed_usd": presumed_usd},
        "model": model,
        "models": msgspec.json.decode(models) if models else {},
        "session": session,
        "after_total": after_total,
    }
    return msgspec.convert(fields, kind)
