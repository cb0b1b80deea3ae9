"""What runs and nights have spent."""

from collections.abc import Iterable

from ops_console.rules.spend import Amount, Period, Spend
from ops_console.store.record import Record


def spend_of(record: Record, period: Period, key: str) -> Spend | None:
    """`key` is the id of a run or a night. None if it has reported no usage."""
    return record.get(Spend, Spend.id_of(period, key))


def total_spent(record: Record, period: Period, keys: Iterable[str]) -> Amount:
    rows = (spend_of(record, period, key) for key in keys)
    return sum((row.amount for row in rows if row), Amount())
