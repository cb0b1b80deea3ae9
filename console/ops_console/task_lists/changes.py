"""Compares a list with the record, for what was changed in the list and what came of that."""

from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from ops_agents.intake import excerpt
from ops_bus.events.masking import masked
from ops_bus.events.tasks import MAX_TEXT, Listing, ListRegistered, TaskListed
from ops_console.rules.tasks.identity import held_open_by
from ops_console.rules.tasks.lists import UNLISTED, first_said
from ops_console.rules.tasks.rows import CLOSED, Task
from ops_console.task_lists.files import ListFile
from ops_console.task_lists.matching import Match, Matcher


def changes_in(
    registration: ListRegistered, file: ListFile | None, tasks: Iterable[Task], *, everything: bool
) -> list[TaskListed]:
    """The events that bring the record up to the list, parents first. With no file, the list is empty."""
    name, known = registration.name, {task.id: task for task in tasks}
    matches = Matcher(name, registration.same_ids, known.values()).match(file) if file else {}
    by_task = {match.task: match for match in matches.values()}
    changes = []
    for match in _parents_first(by_task):
        task, listing = known.get(match.task), _cut(match.listing)
        held = None if everything or task is None or task.is_restored else task.listings.get(name)
        if held is None or (held != listing and held != masked(listing)):  # A secret in the file is no edit.
            event = TaskListed(source=name, task=match.task, listing=listing)
            changes.append(event if task else replace(event, entry=match.entry, is_new=True))
    gone = (task for task in known.values() if name in task.listings and task.id not in by_task)
    return changes + [TaskListed(source=name, task=task.id, listing=None) for task in gone]


def without_effect(before: Task | None, after: Task, name: str, same_ids: Collection[str]) -> Iterator[str]:
    """Says why the task does not show what was changed in the list. `same_ids` is as in `held_open_by`."""
    old, new = before.listings.get(name) if before else None, after.listings.get(name)
    if new is None:
        if after.is_open and after.imported_from and not after.listings:
            yield f"task {after.id}: it stays although its row is gone, since a worker has tried it"
        return
    if new.parent != (old.parent if old else "") and new.parent != after.parent_task:
        is_first = after.imported_from and (first_said(after.listings, "parent") or "") == new.parent
        cause = "it would make a circle, or too long a chain" if is_first else _holder(after, "parent")
        yield f"task {after.id}: the new parent has no effect, since {cause}"
    if guess := _guess_between(before, after, name, same_ids):
        yield f"task {after.id}: {guess}"
    elif before and (wanted := _state_asked(old, new)) and wanted != _as_listed(after):
        cause = after.reason if after.imported_from else "a list does not change a task that was added here"
        yield f"task {after.id}: the list has it as {wanted}, but it is {after.state}: {cause}"
    for field, default in UNLISTED.items() if old else ():
        value = getattr(new, field)
        if value != getattr(old, field) and (value or default) != getattr(after, field):
            yield f"task {after.id}: the new {field} has no effect, since {_holder(after, field)}"
        elif value != getattr(old, field) and after.state == "running":
            yield f"task {after.id}: the attempt under way does not see the new {field}; any later one does"


def _guess_between(before: Task | None, task: Task, name: str, same_ids: Collection[str]) -> str:
    """Why this list's new state leaves the task open although a list has it closed, if a guess is why."""
    old = before.listings.get(name) if before else None
    if not task.is_open or (old and old.state == task.listings[name].state):
        return ""
    for closer, listing in task.listings.items():
        holders = held_open_by(task, closer, same_ids) if listing.state in CLOSED else []
        if holders and name in (closer, *holders):
            holder = holders[0] if name == closer else name
            later = " and ".join(
                each for each in (closer, holder) if each not in (task.imported_from, *same_ids)
            )
            return (
                f"it is {listing.state} in list {closer}, but stays open for list {holder}, whose row may be "
                f"another task: import {later} with --same-ids or --own-ids"
            )
    return ""


def _holder(task: Task, field: str) -> str:
    is_own = field in task.edited or not task.imported_from
    return "the console's own value stands" if is_own else "another list's value stands"


def _state_asked(old: Listing | None, new: Listing) -> str:
    """The state that the list newly asks for, or nothing."""
    if old is None:
        return new.state
    was, now = ((each.state or "open", each.is_reopened) for each in (old, new))
    return now[0] if now != was else ""


def _as_listed(task: Task) -> str:
    return task.state if task.state in (*CLOSED, "blocked") else "open"


def _cut(listing: Listing) -> Listing:
    """A tracker allows a longer description than an event does."""
    is_long = len(listing.detail) > MAX_TEXT
    return replace(listing, detail=excerpt(listing.detail, MAX_TEXT)) if is_long else listing


def _parents_first(matches: dict[str, Match]) -> Iterator[Match]:
    waiting = dict(matches)
    for task_id in matches:
        ancestry = []
        while task_id in waiting:
            ancestry.append(waiting.pop(task_id))
            task_id = ancestry[-1].listing.parent
        yield from reversed(ancestry)
