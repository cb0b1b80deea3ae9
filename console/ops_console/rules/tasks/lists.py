"""Tasks from lists. Each list's values are kept, and the task shows the first that says anything."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from ops_bus.events.tasks import DEFAULT_PRIORITY, Listing, ListRegistered, TaskListed
from ops_console.kernel import Row, Sender, World, on, on_change
from ops_console.rules.tasks import flow
from ops_console.rules.tasks.identity import (
    closer_of,
    held_open_by,
    is_one_task,
    likeness,
    own_id,
    would_bury,
)
from ops_console.rules.tasks.rows import CLOSED, Task

_CLOSING = {"done": "close", "failed": "fail", "dropped": "drop"}
UNLISTED = {"subject": "", "priority": DEFAULT_PRIORITY, "detail": "", "done_when": "", "not_before": None}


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
        if event.same_ids and known and not known.same_ids:
            _apply_held_closings(world, event.name)
    else:
        world.remove(world.require(TaskList, event.name))


def _apply_held_closings(world: World, name: str) -> None:
    """The list's ids are now known to be shared, so what waited on a guess takes effect."""
    vouched = _with_same_ids(world)
    for task in [each for each in world.queue(Task, "unclosed") if name in each.listings]:
        if task.imported_from and not _unopposed(task, vouched - {name}):
            _apply_closing(world, task)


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
    _follow_entry(world, before, task, name)
    task = world.require(Task, task.id)
    if task.state in ("open", "deferred") and (not task.failures or task.not_before != before.not_before):
        flow.enqueue(world, task, task.reason)
    flow.follow_condition(world, task)


def _follow_entry(world: World, before: Task, task: Task, name: str) -> None:
    if task.listings:
        _follow_values(world, task)
    task, listing = world.require(Task, task.id), task.listings.get(name)
    if listing:
        _follow_state(world, task, name, before.listings.get(name), listing)
    elif task.listings:
        _follow_remaining(world, task, name)
    elif task.is_open and not task.attempts:
        world.move(task, "drop", f"list {name} no longer has it", closed_at=world.now, due_at=None)
    if len(before.listings) > 1 and not _unopposed(before, _with_same_ids(world)):
        _apply_closing(world, task)  # This list may have been the last to hold it open.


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
    is_alike = is_one_task(likeness(task, listing), 0) and not would_bury(task, listing)
    is_same = is_alike if said is None else said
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
    elif _takes_back(task, name, was, listing) or (was is None and _disputes(world, task, name)):
        _take_back(world, task, why)
        _apply_state(world, task, name, listing)
    elif listing.state != (was.state if was else ""):
        _apply_state(world, task, name, listing)
    task = world.require(Task, task.id)
    if listing.closed_at and not task.is_open and closer_of(task) == name:
        world.update(task, closed_at=listing.closed_at)


def _follow_remaining(world: World, task: Task, gone: str) -> None:
    """A list that lets go of a task takes its word with it."""
    name, listing = next(iter(task.listings.items()))
    if gone == closer_of(task) or task.reason == f"blocked in list {gone}":
        if not _unopposed(task, _with_same_ids(world)) or task.state not in _states_in(task):
            _take_back(
                world, task, f"{listing.state or 'open'} in list {name}, and list {gone} has let go of it"
            )
        for name, listing in task.listings.items():
            _apply_state(world, task, name, listing)
    elif _states_in(task) <= set(CLOSED):
        _apply_closing(world, task)


def _states_in(task: Task) -> set[str]:
    return {each.state for each in task.listings.values()}


def _disputes(world: World, task: Task, name: str) -> bool:
    """Whether only a guess lets another list's closing stand against this list's open entry."""
    closer = closer_of(task)
    return bool(closer) and name in held_open_by(task, closer, _with_same_ids(world))


def _take_back(world: World, task: Task, why: str) -> None:
    if not task.is_open:
        flow.reopen(world, task, why)
    elif task.state != "running":
        flow.enqueue(world, world.update(task, failures=0, verified_by=""), why)


def _takes_back(task: Task, name: str, was: Listing | None, listing: Listing) -> bool:
    """Whether the list's change undoes the task's being closed or blocked."""
    closer = "" if task.is_open else closer_of(task)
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
    if listing.state == "blocked" and task.state in ("open", "deferred", "waiting"):
        world.move(task, "block", why, due_at=None)
    elif listing.state in CLOSED and task.is_open:
        if holders := held_open_by(task, name, _with_same_ids(world)):
            world.note(task, f"{why}, but list {holders[0]} has it open, and may mean another task")
        elif listing.state == "done" and task.state != "running":
            flow.conclude(world, task, _word_of(name))
        elif not (listing.state == "done" and flow.checks_of(world, task)):
            world.move(task, _CLOSING[listing.state], why, closed_at=world.now, due_at=None)


@on_change(Task)
def keep_guessed_parent_open(world: World, before: Task | None, task: Task) -> None:
    """One list's subtasks do not close another list's task on a guess either. Runs after `follow_subtask`."""
    if not (task.parent_task and task.listings and before and before.is_open and not task.is_open):
        return
    parent = world.get(Task, task.parent_task)
    if parent and parent.verified_by.startswith("its subtasks") and parent.closed_at in (None, world.now):
        holders = [set(held_open_by(parent, name, _with_same_ids(world))) for name in task.listings]
        if strangers := set.intersection(*holders):
            why = f"its subtasks are done, but list {min(strangers)} has it open, and may mean another task"
            _take_back(world, parent, why)


def _apply_closing(world: World, task: Task) -> None:
    if (name := _unopposed(task, _with_same_ids(world))) and not closer_of(world.require(Task, task.id)):
        _apply_state(world, task, name, task.listings[name])


def _unopposed(task: Task, same_ids: set[str]) -> str:
    """The first list that has the task closed, and may close it. Or nothing."""
    closers = (name for name, each in task.listings.items() if each.state in CLOSED)
    return next((name for name in closers if not held_open_by(task, name, same_ids)), "")


def sharing_ids(lists: Iterable[TaskList]) -> set[str]:
    """The names of those that were imported with `--same-ids`."""
    return {each.id for each in lists if each.same_ids}


def _with_same_ids(world: World) -> set[str]:
    return sharing_ids(world.open(TaskList))


def _word_of(name: str) -> str:
    return f"list {name}'s word only"
