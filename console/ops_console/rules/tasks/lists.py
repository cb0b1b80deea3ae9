"""Tasks from lists. Each list's values are kept, and the task shows the first that says anything."""

import re
from typing import Any

from msgspec.structs import replace

from ops_bus.events.tasks import DEFAULT_PRIORITY, Listing, ListRegistered, TaskListed
from ops_bus.subjects import NAME
from ops_console.kernel import Row, Sender, World, on
from ops_console.rules.tasks import flow
from ops_console.rules.tasks.identity import is_one_task, likeness, own_id
from ops_console.rules.tasks.rows import CLOSED, Task

_CLOSING = {"done": "close", "failed": "fail", "dropped": "drop"}
UNLISTED = {"subject": "", "priority": DEFAULT_PRIORITY, "detail": "", "done_when": "", "not_before": None}
_CLOSED_BY_LIST = re.compile(rf"(?:(?:done|failed|dropped) in |done, verified by )?list ({NAME.pattern})")


class TaskList(Row):
    """A registered file of tasks. The id is its name."""

    table = "task_list"
    is_open = True

    path: str
    day_first: bool | None = None
    same_ids: bool | None = None


@on(ListRegistered)
def register(world: World, event: ListRegistered, sender: Sender) -> None:
    known = world.get(TaskList, event.name)
    if event.path:
        at = known.at if known else world.now
        world.create(
            TaskList,
            id=event.name,
            at=at,
            path=event.path,
            day_first=event.day_first,
            same_ids=event.same_ids,
        )
    else:
        world.remove(world.require(TaskList, event.name))


@on(TaskListed)
def follow_list(world: World, event: TaskListed, sender: Sender) -> None:
    event = _kept_apart(world, event)
    name, listing, before = event.source, event.listing, world.get(Task, event.task)
    if before is None:
        if listing:
            _create(world, event, listing)
        return
    merged = {**before.listings, name: listing}
    task = world.update(before, listings={name: each for name, each in merged.items() if each})
    if not task.imported_from:
        if listing and not task.done_when and "done_when" not in task.edited:
            flow.follow_condition(world, world.update(task, done_when=listing.done_when))
        return
    if task.listings:
        _follow_values(world, task)
    if listing:
        _follow_state(world, world.require(Task, task.id), name, before.listings.get(name), listing)
    elif not task.listings and task.is_open and not task.attempts:
        world.move(task, "drop", f"list {name} no longer has it", closed_at=world.now, due_at=None)
    task = world.require(Task, task.id)
    if task.state in ("open", "deferred") and (not task.failures or task.not_before != before.not_before):
        flow.enqueue(world, task, task.reason)
    flow.follow_condition(world, task)


def _kept_apart(world: World, event: TaskListed) -> TaskListed:
    """Imports that wait for the service cannot see each other, so the ids that they share are judged here."""
    name, listing = event.source, event.listing
    if not (event.is_new and listing):
        return event
    if listing.parent and (parent := world.get(Task, own_id(name, listing.parent))):
        event = replace(event, listing=replace(listing, parent=parent.id))
    task, registered = world.get(Task, event.task), world.get(TaskList, name)
    if task is None or name in (task.imported_from, *task.listings):
        return event
    own, said = own_id(name, event.task), registered.same_ids if registered else None
    is_same = is_one_task(likeness(task, listing), 0) if said is None else said
    return event if is_same and not world.get(Task, own) else replace(event, task=own, entry=event.task)


def _create(world: World, event: TaskListed, listing: Listing) -> None:
    name, is_closed = event.source, listing.state in CLOSED
    if not is_closed:
        flow.require_room(world)
    task = world.create(
        Task,
        id=event.task,
        at=listing.created_at or listing.closed_at or world.now,
        state=listing.state or "open",
        reason=f"{listing.state or 'open'} in list {name}",
        source=listing.source or name,
        parent_task="" if _descends_from(world, listing.parent, event.task) else listing.parent,
        position=world.position,
        verified_by=_word_of(name) if listing.state == "done" else "",
        closed_at=listing.closed_at if is_closed else None,
        imported_from=name,
        entry=event.entry,
        listings={name: listing},
        **_shown({name: listing}, ()),
    )
    if task.state == "open":
        flow.enqueue(world, task, task.reason)
    flow.follow_condition(world, task)


def _descends_from(world: World, task_id: str, ancestor: str) -> bool:
    """A chain past the depth limit counts as a circle, and is cut like one."""
    for _ in range(world.policy.tasks.max_depth):
        task = world.get(Task, task_id) if task_id else None
        if task is None or task_id == ancestor:
            return task_id == ancestor
        task_id = task.parent_task
    return True


def first_said(listings: dict[str, Listing], field: str) -> Any:
    return next((value for each in listings.values() if (value := getattr(each, field))), None)


def _shown(listings: dict[str, Listing], edited: tuple[str, ...]) -> dict[str, Any]:
    unedited = (field for field in UNLISTED if field not in edited)
    return {field: first_said(listings, field) or UNLISTED[field] for field in unedited}


def _follow_values(world: World, task: Task) -> None:
    source = first_said(task.listings, "source") or task.imported_from
    at = first_said(task.listings, "created_at") or task.at
    task = world.update(task, source=source, at=at, **_shown(task.listings, task.edited))
    parent = first_said(task.listings, "parent") or ""
    if parent != task.parent_task and not _descends_from(world, parent, task.id):
        flow.move_under(world, task, parent)


def _follow_state(world: World, task: Task, name: str, was: Listing | None, listing: Listing) -> None:
    """A list closes a task whenever it says so, but reopens one only by changing its own entry."""
    why = f"{listing.state or 'open'} in list {name}"
    if task.is_restored:
        if task.verified_by and not (was and was.state in CLOSED):  # The work was done, and not yet checked.
            flow.conclude(world, task, task.verified_by)
        else:
            flow.enqueue(world, world.update(task, verified_by=""), why)
        _apply_state(world, task, name, listing)
    elif _takes_back(task, name, was, listing):
        if not task.is_open:
            flow.reopen(world, task, why)
        elif task.state != "running":
            flow.enqueue(world, world.update(task, failures=0, verified_by=""), why)
        _apply_state(world, task, name, listing)
    elif listing.state != (was.state if was else ""):
        _apply_state(world, task, name, listing)
    if listing.closed_at and _closer_of(task := world.require(Task, task.id)) == name:
        world.update(task, closed_at=listing.closed_at)


def _takes_back(task: Task, name: str, was: Listing | None, listing: Listing) -> bool:
    """Whether the list's change undoes the task's being closed or blocked."""
    closer = _closer_of(task)
    if listing.state in CLOSED:  # It corrects how a list closed the task.
        is_news = listing.state != was.state if was else len(task.listings) == 1
        return bool(closer) and is_news and listing.state != task.state
    if was is None:  # Its row is back. With no state, it says nothing against another list's word.
        is_gone = task.reason.endswith("no longer has it")
        return bool(closer) and len(task.listings) == 1 and bool(listing.state or is_gone or closer == name)
    if was.state in CLOSED or (listing.is_reopened and not was.is_reopened):
        return True
    if task.state == "blocked":
        return was.state == "blocked" != listing.state
    return not task.is_open and not task.attempts and listing.state == "open" != was.state


def _apply_state(world: World, task: Task, name: str, listing: Listing) -> None:
    task, why = world.require(Task, task.id), f"{listing.state} in list {name}"
    if listing.state == "done" and task.is_open and task.state != "running":
        flow.conclude(world, task, _word_of(name))
    elif listing.state in CLOSED and task.is_open and not (listing.state == "done" and task.check):
        world.move(task, _CLOSING[listing.state], why, closed_at=world.now, due_at=None)
    elif listing.state == "blocked" and task.state in ("open", "deferred", "waiting"):
        world.move(task, "block", why, due_at=None)


def _word_of(name: str) -> str:
    return f"list {name}'s word only"


def _closer_of(task: Task) -> str:
    """The list that closed the task, or nothing."""
    said = None if task.is_open else _CLOSED_BY_LIST.match(task.reason)
    return said[1] if said else ""
