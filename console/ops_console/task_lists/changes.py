"""Compares a list with the record, for what was changed in the list."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ops_bus.events.tasks import TaskListed
from ops_console.rules.tasks.editing import EDITABLE
from ops_console.rules.tasks.rows import Task
from ops_console.task_lists.files import ListEntry, ListFile


def changes_in(
    name: str, file: ListFile | None, tasks: Iterable[Task], *, everything: bool
) -> list[TaskListed]:
    """The events that bring the record up to the list, parents first. With no file, the list is empty."""
    entries, known = file.entries if file else {}, {task.id.casefold(): task for task in tasks}
    ids = {key: entry.id for key, entry in entries.items()} | {key: task.id for key, task in known.items()}
    changes = []
    for key, entry in _parents_first(entries):
        parent = entry.listing.parent
        listing = replace(entry.listing, parent=ids.get(parent.casefold(), parent))
        if everything or key not in known or known[key].listings.get(name) != listing:
            changes.append(TaskListed(source=name, task=ids[key], listing=listing))
    gone = (task for key, task in known.items() if name in task.listings and key not in entries)
    return changes + [TaskListed(source=name, task=task.id, listing=None) for task in gone]


def without_effect(before: Task, after: Task, name: str) -> Iterator[str]:
    """The fields that were changed in the list, and that the task does not show."""
    old, new = before.listings.get(name), after.listings.get(name)
    for field in EDITABLE if old and new else ():
        value = getattr(new, field)
        if value and value != getattr(old, field) and value != getattr(after, field):
            is_own = field in after.edited or not after.imported_from
            holder = "the console's own value" if is_own else "an earlier list's value"
            yield f"task {after.id}: the new {field} has no effect, since {holder} stands"


def _parents_first(entries: dict[str, ListEntry]) -> Iterator[tuple[str, ListEntry]]:
    waiting = dict(entries)
    for key in entries:
        ancestry = []
        while key in waiting:
            ancestry.append((key, waiting.pop(key)))
            key = entries[key].listing.parent.casefold()
        yield from reversed(ancestry)
