"""A backup as a merge takes it in: a row whose id means something else in the home gets another id."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ops_bus.events.tasks import Listing
from ops_bus.ids import content_id
from ops_console.kernel import Row
from ops_console.kernel.bookkeeping import Note
from ops_console.kernel.memory import R
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.notify.rows import Delivery, Parcel
from ops_console.rules.tasks.editing import Proposal
from ops_console.rules.tasks.identity import is_one_task, likeness, own_id
from ops_console.rules.tasks.rows import Attempt, Task, TaskKey
from ops_console.rules.watch.state import Consequence
from ops_console.store.record import Record

# For each kind of row, the table whose ids it holds, and in which fields. A note's `state` names its table.
_REFERENCES: dict[type[Row], tuple[str, tuple[str, ...]]] = {
    Task: (Task.table, ("id", "parent_task")),
    **dict.fromkeys((Attempt, Proposal, TaskKey), (Task.table, ("task",))),
    **dict.fromkeys((Incident, Label), (Incident.table, ("id",))),
    **dict.fromkeys((Parcel, Delivery), (Incident.table, ("about",))),
    Consequence: (Incident.table, ("id", "cause")),
    Note: ("", ("about",)),
}


class Incoming(Record):
    """Each home counts the episodes of one cause or task from 1, and so may each list."""

    def __init__(self, backup: Record, home: Record) -> None:
        super().__init__(backup.connection)
        self._new_ids = dict(_clashes(backup, home))
        self._old_ids = {(table, new): old for (table, old), new in self._new_ids.items()}

    def rows(self, kind: type[R], **filters: Any) -> Iterator[R]:
        return map(self._renamed, super().rows(kind, **filters))

    def get(self, kind: type[R], row_id: str) -> R | None:
        table, _ = _REFERENCES.get(kind, ("", ()))
        stored = super().get(kind, self._old_ids.get((table, row_id), row_id))
        row = stored and self._renamed(stored)
        return row if row and row.id == row_id else None

    def _renamed(self, row: R) -> R:
        table, fields = _REFERENCES.get(type(row), ("", ()))
        keys = {field: (table or row.state, getattr(row, field)) for field in fields}
        changes = {field: self._new_ids[key] for field, key in keys.items() if key in self._new_ids}
        if "id" in changes and isinstance(row, Task) and row.imported_from:
            changes["entry"] = row.entry or row.id
        return replace(row, **changes)


def _clashes(backup: Record, home: Record) -> Iterator[tuple[tuple[str, str], str]]:
    for incident in backup.rows(Incident):
        known = home.get(Incident, incident.id)
        if known and known.at != incident.at and not incident.run:  # A run's id is nobody else's.
            yield (Incident.table, incident.id), content_id("i", incident.id, incident.at)
    for task in backup.rows(Task):
        if (held := home.get(Task, task.id)) and _is_another(task, held):
            name = task.imported_from
            yield (Task.table, task.id), own_id(name, task.id) if name else content_id("t", task.id, task.at)


def _is_another(task: Task, held: Task) -> bool:
    if not task.imported_from:  # Work that was still open has gone on as the home's task.
        return not task.is_open and task.at != held.at
    if {task.imported_from, *task.listings} & {held.imported_from, *held.listings}:
        return False
    listings = task.listings.values() or [Listing(subject=task.subject, detail=task.detail)]
    return not any(is_one_task(likeness(held, each), 0) for each in listings)
