"""Compares the lists with each other, for gaps and differences, and with the record, for what changed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple, get_args

from msgspec.structs import replace

from ops_bus.events.tasks import Listing, TaskListed
from ops_bus.formatting import LOCAL, format_iso
from ops_console.rules.tasks.editing import EDITABLE
from ops_console.rules.tasks.rows import CLOSED, Task
from ops_console.task_lists.files import Entry, ListFile

CONSOLE = "console"  # The source of what was added or edited here.
FILLED_FIELDS = ("done_when", "subject", "priority", "detail", "parent", "not_before")

Problem = Literal["no_condition", "boilerplate", "empty_in_one", "differ"]
PROBLEMS: tuple[Problem, ...] = get_args(Problem)


class TaskVersions(NamedTuple):
    """One task as each source has it."""

    id: str
    sources: dict[str, Listing]
    task: Task | None

    @property
    def subject(self) -> str:
        return next((each.subject for each in self.sources.values() if each.subject), "")

    @property
    def is_open(self) -> bool:
        closed_here = self.task is not None and not self.task.is_open
        return not closed_here and all(each.state not in CLOSED for each in self.sources.values())

    @property
    def since(self) -> float | None:
        known = [each.created_at for each in self.sources.values() if each.created_at]
        return min(known, default=self.task.at if self.task else None)

    def values_of(self, field: str) -> dict[str, Any]:
        return {name: value for name, each in self.sources.items() if (value := getattr(each, field))}

    def empty_in(self, field: str) -> list[str]:
        return [name for name, each in self.sources.items() if name != CONSOLE and not getattr(each, field)]


class Fill(NamedTuple):
    """A value to write into one field of one list."""

    source: str
    task: str
    field: str
    value: object
    taken_from: str


def gather(files: dict[str, ListFile], tasks: Iterable[Task]) -> list[TaskVersions]:
    """One for each task, however many sources have it."""
    here = {task.id.casefold(): task for task in tasks}
    ids = {key: task.id for key, task in here.items()}
    sources: defaultdict[str, dict[str, Listing]] = defaultdict(dict)
    for name, file in files.items():
        for key, entry in file.entries.items():
            ids.setdefault(key, entry.id)
            sources[key][name] = entry.listing
    for key, task in here.items():
        if own := task.edited if task.imported_from else EDITABLE:
            sources[key][CONSOLE] = Listing(**{field: getattr(task, field) for field in own})
    return [TaskVersions(ids[key], each, here.get(key)) for key, each in sources.items()]


def normalised(values: Iterable[object]) -> set[str]:
    """The distinct values, where case, spacing and a final full stop make no difference."""
    return {" ".join(str(value).casefold().split()).rstrip(".") for value in values}


def problem_of(versions: TaskVersions, boilerplate: set[str]) -> Problem | None:
    conditions = normalised(versions.values_of("done_when").values())
    if not conditions:
        return "no_condition"
    if conditions <= boilerplate:
        return "boilerplate"
    if len(conditions) > 1:
        return "differ"
    return "empty_in_one" if versions.empty_in("done_when") else None


def fills_for(versions: TaskVersions, files: dict[str, ListFile], boilerplate: set[str]) -> Iterator[Fill]:
    """Empty fields on which the other sources agree. Only `done_when` is worth a new column."""
    for field in FILLED_FIELDS:
        values = versions.values_of(field)
        distinct = normalised(values.values())
        if len(distinct) != 1 or (field == "done_when" and distinct <= boilerplate):
            continue
        donor, value = next(iter(values.items()))
        written = format_iso(value, LOCAL) if field == "not_before" else value
        for name in versions.empty_in(field):
            if field == "done_when" or field in files[name].columns:
                yield Fill(name, versions.id, field, written, donor)


def texts_with(files: dict[str, ListFile], fills: Iterable[Fill]) -> dict[str, str]:
    changes: dict[str, defaultdict[str, dict[str, object]]] = {name: defaultdict(dict) for name in files}
    for fill in fills:
        changes[fill.source][fill.task.casefold()][fill.field] = fill.value
    return {name: file.text_with(changes[name]) for name, file in files.items()}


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


def _parents_first(entries: dict[str, Entry]) -> Iterator[tuple[str, Entry]]:
    waiting = dict(entries)
    for key in entries:
        ancestry = []
        while key in waiting:
            ancestry.append((key, waiting.pop(key)))
            key = entries[key].listing.parent.casefold()
        yield from reversed(ancestry)
