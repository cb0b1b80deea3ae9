"""Tasks from lists. Each list's values are kept, and the task shows the first that says anything."""

from typing import Any

from ops_bus.events.tasks import DEFAULT_PRIORITY, Listing, ListRegistered, TaskListed
from ops_console.kernel import Row, Sender, World, on
from ops_console.rules.tasks.flow import conclude, enqueue, follow_condition, require_room
from ops_console.rules.tasks.rows import CLOSED, Task

_CLOSING = {"done": "close", "failed": "fail", "dropped": "drop"}
_UNLISTED = {"subject": "", "priority": DEFAULT_PRIORITY, "detail": "", "done_when": "", "not_before": None}


class TaskList(Row):
    """A registered file of tasks. The id is its name."""

    table = "task_list"
    is_open = True

    path: str
    day_first: bool | None = None


@on(ListRegistered)
def register(world: World, event: ListRegistered, sender: Sender) -> None:
    known = world.get(TaskList, event.name)
    if event.path:
        at = known.at if known else world.now
        world.create(TaskList, id=event.name, at=at, path=event.path, day_first=event.day_first)
    else:
        world.remove(world.require(TaskList, event.name))


@on(TaskListed)
def follow_list(world: World, event: TaskListed, sender: Sender) -> None:
    task = world.get(Task, event.task)
    if task is None:
        if event.listing:
            _create(world, event.task, event.source, event.listing)
        return
    was = task.listings.get(event.source)
    is_news = was is not None or not task.listings
    merged = {**task.listings, event.source: event.listing}
    task = world.update(task, listings={name: each for name, each in merged.items() if each})
    if not task.imported_from:
        if event.listing and not task.done_when and "done_when" not in task.edited:
            follow_condition(world, world.update(task, done_when=event.listing.done_when))
        return
    if task.listings:
        task = world.update(task, **_shown(task.listings, task.edited))
    if event.listing and event.listing.state != (was.state if was else ""):
        _follow_state(world, task, event.source, event.listing, is_news=is_news)
    elif not task.listings and task.is_open and not task.attempts:
        world.move(task, "drop", f"list {event.source} no longer has it", closed_at=world.now, due_at=None)
    if (task := world.require(Task, task.id)).state in ("open", "deferred") and not task.failures:
        enqueue(world, task, task.reason)
    follow_condition(world, task)


def _create(world: World, task_id: str, name: str, listing: Listing) -> None:
    is_closed = listing.state in CLOSED
    if not is_closed:
        require_room(world)
    task = world.create(
        Task,
        id=task_id,
        at=listing.created_at or listing.closed_at or world.now,
        state=listing.state or "open",
        reason=f"{listing.state or 'open'} in list {name}",
        source=listing.source or name,
        parent_task="" if _descends_from(world, listing.parent, task_id) else listing.parent,
        position=world.position,
        verified_by=f"list {name}'s word only" if listing.state == "done" else "",
        closed_at=listing.closed_at if is_closed else None,
        imported_from=name,
        listings={name: listing},
        **_shown({name: listing}, ()),
    )
    if task.state == "open":
        enqueue(world, task, task.reason)
    follow_condition(world, task)


def _descends_from(world: World, task_id: str, ancestor: str) -> bool:
    """A chain past the depth limit counts as a circle, and is cut like one."""
    for _ in range(world.policy.tasks.max_depth):
        task = world.get(Task, task_id) if task_id else None
        if task is None:
            return task_id == ancestor
        task_id = task.parent_task
    return True


def _shown(listings: dict[str, Listing], edited: tuple[str, ...]) -> dict[str, Any]:
    return {
        field: next((value for each in listings.values() if (value := getattr(each, field))), default)
        for field, default in _UNLISTED.items()
        if field not in edited
    }


def _follow_state(world: World, task: Task, name: str, listing: Listing, *, is_news: bool) -> None:
    """A list closes a task whenever it says so, but reopens one only by changing its own entry."""
    why = f"{listing.state} in list {name}"
    if listing.state == "done" and task.is_open and task.state != "running":
        conclude(world, task, f"list {name}'s word only")
    elif listing.state in CLOSED and task.is_open and not (listing.state == "done" and task.check):
        world.move(task, _CLOSING[listing.state], why, closed_at=listing.closed_at or world.now, due_at=None)
    elif listing.state == "open" and is_news and not task.is_open and not task.attempts:
        world.move(task, "relist", why, closed_at=None, verified_by="")
    elif listing.state == "open" and task.state == "blocked" and not task.attempts:
        enqueue(world, task, why)
    elif listing.state == "blocked" and task.state in ("open", "deferred"):
        world.move(task, "block", why, due_at=None)
