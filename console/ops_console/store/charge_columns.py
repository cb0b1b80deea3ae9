"""A charge as a row of the table `charges`. A field that `Charge` gains needs a column here."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast
from zlib import crc32

import msgspec

from ops_console.kernel.memory import R
from ops_console.kernel.row import Row

if TYPE_CHECKING:  # Most commands need no rule of spend, and start sooner without.
    from ops_console.rules.spend import Charge

CHARGE = "charge"  # The kind of row.


def checksum_of(charge_id: str) -> int:
    """What finds a charge. Signed, which SQLite stores in four bytes. Two ids may share one."""
    return crc32(charge_id.encode()) - 2**31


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
        checksum_of(charge.id),
    )


def from_columns(kind: type[R], columns: Sequence[Any]) -> R:
    """`columns` lacks the checksum."""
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
