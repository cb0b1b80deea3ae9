"""A backup as a merge takes it in: a row whose id means something else in the home gets another id."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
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
from ops_console.rules.tasks.identity import Likeness, likeness, own_id
from ops_console.rules.tasks.lists import TaskList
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
    TaskList: (TaskList.table, ("id",)),
}
_LIST_NAMED = re.compile(r"(?<=\blist )[\w-]+")  # A task's reason tells which list has closed it.


class Incoming(Record):
    """Each home counts the episodes of a cause or task from 1, as its lists may, and names those itself."""

    def __init__(self, backup: Record, home: Record) -> None:
        super().__init__(backup.connection)
        self._names = _list_names(backup, home)
        self._new_ids = {(TaskList.table, old): new for old, new in self._names.items()}
        self._new_ids |= _clashes(backup, home, self._names)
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
        return replace(row, **changes, **(self._as_listed(row) if isinstance(row, Task) else {}))

    def _as_listed(self, task: Task) -> dict[str, Any]:
        """The fields in which a task names its lists, and those in which they name tasks."""
        names, ids = self._names, self._new_ids
        changes: dict[str, Any] = {
            "listings": {
                names.get(name, name): replace(each, parent=ids.get((Task.table, each.parent), each.parent))
                for name, each in task.listings.items()
            }
        }
        if task.imported_from:
            for field in ("imported_from", "source"):
                changes[field] = names.get(getattr(task, field), getattr(task, field))
            for field in ("reason", "verified_by"):
                changes[field] = _LIST_NAMED.sub(
                    lambda name: names.get(name[0], name[0]), getattr(task, field)
                )
            if (Task.table, task.id) in ids:
                changes["entry"] = task.entry or task.id
        return changes


def _list_names(backup: Record, home: Record) -> dict[str, str]:
    """A list is its file. It takes the home's name for that file, or a new name if its own is taken."""
    followed = {each.path: each.id for each in home.open(TaskList)}
    taken = {*followed.values(), *(each.id for each in backup.open(TaskList))}
    names = {}
    for each in backup.open(TaskList):
        held = home.get(TaskList, each.id)
        if held and _has_moved(each, held, backup, home):
            continue
        if each.path in followed:
            names[each.id] = followed[each.path]
        elif held:
            names[each.id] = next(name for n in count(2) if (name := f"{each.id[:58]}-{n}") not in taken)
            taken.add(names[each.id])
    return {old: new for old, new in names.items() if old != new}


def _has_moved(stored: TaskList, held: TaskList, backup: Record, home: Record) -> bool:
    """Whether the home's list is the backup's, in a new place. A list keeps its `at` when it moves."""
    if stored.at == held.at:
        return True
    pairs = ((task, home.get(Task, task.id)) for task in backup.rows(Task) if stored.id in task.listings)
    return not Path(stored.path).exists() and all(
        known and held.id in known.listings and _likeness(task, known) is Likeness.SAME
        for task, known in pairs
    )


def _clashes(backup: Record, home: Record, names: dict[str, str]) -> Iterator[tuple[tuple[str, str], str]]:
    for incident in backup.rows(Incident):
        known = home.get(Incident, incident.id)
        if known and known.at != incident.at and not incident.run:  # A run's id is nobody else's.
            yield (Incident.table, incident.id), content_id("i", incident.id, incident.at)
    for task in backup.rows(Task):
        if (task_id := _id_in(home, backup, task, names)) != task.id:
            yield (Task.table, task.id), task_id


def _id_in(home: Record, backup: Record, task: Task, names: dict[str, str]) -> str:
    """The task's own id, or else the first made from it that is no other task's."""
    held = home.get(Task, task.id)
    if not task.imported_from:  # Work that was still open has gone on as the home's task.
        is_another = held and not task.is_open and task.at != held.at
        return content_id("t", task.id, task.at) if is_another else task.id
    lists, task_id = [names.get(name, name) for name in (task.imported_from, *task.listings)], task.id
    while (held and _is_another(task, lists, held)) or (task_id != task.id and backup.get(Task, task_id)):
        task_id = own_id(lists[0], task_id)
        held = home.get(Task, task_id)
    return task_id


def _is_another(task: Task, lists: list[str], held: Task) -> bool:
    """In doubt it is: to take a task for the home's would lose it."""
    found = _likeness(task, held)
    if {held.imported_from, *held.listings}.intersection(lists):
        is_reworded = (task.at, task.position) == (held.at, held.position)
        return found is Likeness.DIFFERENT and not is_reworded
    return found is not Likeness.SAME or task.state != held.state


def _likeness(task: Task, held: Task) -> Likeness:
    listings = task.listings.values() or [Listing(subject=task.subject, detail=task.detail)]
    return max(likeness(held, each) for each in listings)
