"""Counts the records and labels that were added, changed and lost between two copies of the record."""

from dataclasses import dataclass, field

from ops_console.kernel import Row
from ops_console.rules.history import RECORDS
from ops_console.rules.labels import Label, precedence
from ops_console.store.record import Record

_NAMED_LOSSES = 100


class Losses:
    """Counts lost rows, and names the first few."""

    lost: int
    lost_ids: list[str]

    def lose(self, row: Row) -> None:
        self.lost += 1
        if self.lost <= _NAMED_LOSSES:
            self.lost_ids.append(row.id)


@dataclass
class Changes(Losses):
    """What became of some rows between the earlier copy and the later."""

    added: int = 0
    changed: int = 0
    lost: int = 0
    unchanged: int = 0
    lost_ids: list[str] = field(default_factory=list)


@dataclass
class Comparison:
    """The changes to records and to labels. `by_kind` divides the former by table."""

    records: Changes
    labels: Changes
    by_kind: dict[str, Changes]


def compare(earlier: Record, later: Record) -> Comparison:
    with earlier.snapshot(), later.snapshot():
        by_kind = {kind.table: _changes(earlier, later, kind) for kind in RECORDS}
        labels = _changes(earlier, later, Label)
    kinds = by_kind.values()
    records = Changes(
        added=sum(each.added for each in kinds),
        changed=sum(each.changed for each in kinds),
        lost=sum(each.lost for each in kinds),
        unchanged=sum(each.unchanged for each in kinds),
        lost_ids=[row_id for each in kinds for row_id in each.lost_ids][:_NAMED_LOSSES],
    )
    return Comparison(records, labels, {table: each for table, each in by_kind.items() if each != Changes()})


def is_lost(was: Row, now: Row | None) -> bool:
    """True if the row is gone, or is a label and a lower rank or an `unknown` wrongly replaced it."""
    if isinstance(was, Label) and isinstance(now, Label):
        return precedence(was, now) == "refused" and (now.level < was.level or not now.is_known)
    return now is None


def _changes(earlier: Record, later: Record, kind: type[Row]) -> Changes:
    changes = Changes(added=later.count(kind))
    for was in earlier.rows(kind):
        now = later.get(kind, was.id)
        changes.added -= now is not None
        if now == was:
            changes.unchanged += 1
        elif is_lost(was, now):
            changes.lose(was)
        else:
            changes.changed += 1
    return changes
