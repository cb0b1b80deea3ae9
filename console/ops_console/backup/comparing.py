"""What one copy of the record has that another lacks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ops_console.kernel import Row
from ops_console.rules.history.restored import RECORDS
from ops_console.rules.labels import Label, precedence
from ops_console.store.record import Record

NAMED_LOSSES = 100


@dataclass
class Changes:
    added: int = 0
    changed: int = 0
    lost: int = 0
    unchanged: int = 0
    lost_ids: list[str] = field(default_factory=list)  # The first few.


@dataclass
class Comparison:
    records: Changes
    labels: Changes
    by_kind: dict[str, Changes]

    @property
    def has_loss(self) -> bool:
        return bool(self.records.lost or self.labels.lost)


def compare(earlier: Record, later: Record) -> Comparison:
    with earlier.snapshot(), later.snapshot():
        by_kind = {kind.table: _changes(earlier, later, kind, _is_gone) for kind in RECORDS}
        labels = _changes(earlier, later, Label, is_label_lost)
    kinds = by_kind.values()
    records = Changes(
        added=sum(each.added for each in kinds),
        changed=sum(each.changed for each in kinds),
        lost=sum(each.lost for each in kinds),
        unchanged=sum(each.unchanged for each in kinds),
        lost_ids=[row_id for each in kinds for row_id in each.lost_ids][:NAMED_LOSSES],
    )
    return Comparison(records, labels, {table: each for table, each in by_kind.items() if each != Changes()})


def is_label_lost(was: Label, now: Label | None) -> bool:
    """Gone, or replaced by a label of lower rank or by an `unknown` that had no right to."""
    if now is None:
        return True
    return precedence(was, now).outcome == "refused" and (now.level < was.level or not now.is_known)


def count_rows(record: Record, kind: type[Row]) -> int:
    (count,) = record.connection.execute("SELECT count(*) FROM rows WHERE kind = ?", (kind.table,)).fetchone()
    return int(count)


def _is_gone(was: Row, now: Row | None) -> bool:
    return now is None


def _changes(earlier: Record, later: Record, kind: type[Row], is_lost: Callable[[Any, Any], bool]) -> Changes:
    changes = Changes(added=count_rows(later, kind))
    for was in earlier.rows(kind):
        now = later.get(kind, was.id)
        changes.added -= now is not None
        if now == was:
            changes.unchanged += 1
        elif not is_lost(was, now):
            changes.changed += 1
        else:
            changes.lost += 1
            if changes.lost <= NAMED_LOSSES:
                changes.lost_ids.append(was.id)
    return changes
