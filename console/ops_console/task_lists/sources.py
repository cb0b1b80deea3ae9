"""The registered lists, read together: where they differ on a task, and the gaps that they can fill."""

import glob
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from ops_bus.events.tasks import Listing
from ops_bus.formatting import LOCAL, format_iso
from ops_bus.ids import MASK, mark_on
from ops_console.queries.views import View, iso_time
from ops_console.rules.tasks.editing import EDITABLE
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.rows import CLOSED, Task
from ops_console.store.record import Record
from ops_console.task_lists.files import JSON_TYPES, MARKDOWN_TYPES, ListFile
from ops_console.task_lists.matching import Matcher
from ops_console.task_lists.sheet import BadList, Cells

CONSOLE = "console"  # The source of what was added or edited here.
FILLED_FIELDS = ("done_when", "subject", "priority", "detail", "parent", "not_before")

Problem = Literal["no_condition", "boilerplate", "empty_in_one", "differ"]
PROBLEMS: tuple[Problem, ...] = get_args(Problem)

OLDEST = 10
_FILE_TYPES = (".csv", ".tsv", *JSON_TYPES, *MARKDOWN_TYPES)


class TaskVersions(NamedTuple):
    """One task as each source has it."""

    id: str
    sources: dict[str, Listing]
    task: Task | None
    keys: dict[str, str]  # Of its entry in each list.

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


class Sources:
    """Every registered list and its file, by name, and each task as they and the record have it.

    It reads every file again. One that cannot be read raises BadList, and never passes for a sound one.
    """

    def __init__(self, record: Record) -> None:
        with record.snapshot():
            self.lists = {each.id: each for each in record.open(TaskList)}
            self.files = {name: _file_of(each) for name, each in self.lists.items()}
            self.tasks = _gather(self.lists, self.files, record.rows(Task))
            self._by_id = {task.id: task for task in self.tasks}
            self._boilerplate = _normalised(record.policy().tasks.boilerplate)

    def problem_of(self, task: TaskVersions) -> Problem | None:
        conditions = _normalised(task.values_of("done_when").values())
        if not conditions:
            return "no_condition"
        if conditions <= self._boilerplate:
            return "boilerplate"
        if len(conditions) > 1:
            return "differ"
        return "empty_in_one" if task.empty_in("done_when") else None

    def check_conditions(self) -> View:
        """The tasks whose closing condition is missing or disputed, with counts, and the oldest open ones."""
        judged = ((task, self.problem_of(task)) for task in self.tasks)
        found = [_view(task) | {"problem": problem} for task, problem in judged if problem]
        still_open = [task for task in self.tasks if task.is_open]
        oldest = heapq.nsmallest(OLDEST, still_open, key=lambda task: task.since or float("inf"))
        return {
            "examined": len(self.tasks),
            "open": len(still_open),
            **{problem: sum(row["problem"] == problem for row in found) for problem in PROBLEMS},
            "sources": {name: len(file.entries) for name, file in self.files.items()},
            "tasks": found,
            "oldest_open": [
                {"id": task.id, "since": iso_time(task.since), "subject": task.subject} for task in oldest
            ],
        }

    def fills(self) -> Iterator[Fill]:
        """Empty fields on which the other sources agree. Only `done_when` is worth a new column."""
        for task, field in product(self.tasks, FILLED_FIELDS):
            values = task.values_of(field)
            distinct = _normalised(values.values())
            if len(distinct) != 1 or (field == "done_when" and distinct <= self._boilerplate):
                continue
            donor = next((name for name, value in values.items() if MASK not in str(value)), None)
            for name in task.empty_in(field) if donor else ():
                file = self.files[name]
                has_room = (field == "done_when" or field in file.columns) and file.is_blank(
                    task.keys[name], field
                )
                if donor and has_room and (written := self._as_in(name, field, values[donor])):
                    yield Fill(name, task.id, field, written, donor)

    def _as_in(self, name: str, field: str, value: Any) -> object:
        """The value as this list would write it. None for a parent that the list has no sure id for."""
        if field == "not_before":
            return format_iso(value, LOCAL)
        if field != "parent":
            return value
        file, parent = self.files[name], self._by_id.get(value)
        if parent and name in parent.keys:
            return file.entries[parent.keys[name]].id
        is_own_id = parent is not None and parent.task is not None and bool(parent.task.entry)
        return None if is_own_id or value.casefold() in file.entries else value

    def texts_with(self, fills: Iterable[Fill]) -> dict[str, str]:
        changes: defaultdict[str, dict[str, Cells]] = defaultdict(dict)
        for fill in fills:
            key = self._by_id[fill.task].keys[fill.source]
            changes[fill.source].setdefault(key, {})[fill.field] = fill.value
        return {name: file.text_with(changes[name]) for name, file in self.files.items()}

    def write_copies(self, texts: dict[str, str], output: Path) -> dict[str, str]:
        """Writes the lists to a folder, or one to a file, never over themselves. Returns where each went."""
        is_file = output.is_file() or (output.suffix.lower() in _FILE_TYPES and not output.is_dir())
        targets = {self._list_for(output, texts): output} if is_file else self._paths_in(output)
        if {path.resolve() for path in targets.values()} & {file.path for file in self.files.values()}:
            raise BadList(f"{output} would replace a registered list: use --write, which backs it up")
        for name, path in targets.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            self.files[name].write_copy(path.resolve(), texts[name])
        return {name: str(path) for name, path in targets.items()}

    def _list_for(self, output: Path, texts: dict[str, str]) -> str:
        suffix = output.suffix.lower()
        alike = [name for name, file in self.files.items() if file.path.suffix.lower() == suffix]
        fitting = [name for name in alike if texts[name] != self.files[name].text] or alike
        if len(fitting) != 1:
            cause = f"{' and '.join(fitting)} would all go there" if fitting else "none is of its type"
            raise BadList(f"{output} can hold one list, and {cause}: give a folder")
        return fitting[0]

    def _paths_in(self, folder: Path) -> dict[str, Path]:
        own = {name: file.path.name for name, file in self.files.items()}
        uses = Counter(own.values())
        return {name: folder / (each if uses[each] == 1 else f"{name}-{each}") for name, each in own.items()}


def _gather(
    lists: dict[str, TaskList], files: dict[str, ListFile], tasks: Iterable[Task]
) -> list[TaskVersions]:
    """One for each task, however many sources have it. Rows that are not imported yet count too."""
    here = {task.id: task for task in tasks}
    known, found = dict(here), dict[str, TaskVersions]()

    def versions_of(task_id: str) -> TaskVersions:
        return found.setdefault(task_id, TaskVersions(task_id, {}, here.get(task_id), {}))

    for name, file in files.items():
        for key, match in Matcher(name, lists[name].same_ids, known.values()).match(file).items():
            versions = versions_of(match.task)
            versions.sources[name], versions.keys[name] = match.listing, key
            if match.task not in known:
                known[match.task] = match.as_new_task(name)
    for task in here.values():
        if own := task.edited if task.imported_from else EDITABLE:
            versions = versions_of(task.id)
            values = {field: _unmasked(getattr(task, field), versions.values_of(field)) for field in own}
            versions.sources[CONSOLE] = Listing(**values)
    return list(found.values())


def _unmasked(value: Any, listed: dict[str, Any]) -> Any:
    """The record has no secrets. A list's value that differs from the record's only by those is the same."""
    if not isinstance(value, str) or MASK not in value:
        return value
    pattern = "*".join(map(glob.escape, _normal(value.removesuffix(mark_on(value))).split(MASK)))
    return next((each for each in listed.values() if fnmatchcase(_normal(each), pattern)), value)


def _normalised(values: Iterable[object]) -> set[str]:
    return set(map(_normal, values))


def _normal(value: object) -> str:
    """Case, spacing and a final full stop make no difference."""
    return " ".join(str(value).casefold().split()).rstrip(".")


def _view(task: TaskVersions) -> View:
    conditions = task.values_of("done_when") | dict.fromkeys(task.empty_in("done_when"))
    return {"id": task.id, "subject": task.subject, "open": task.is_open, "conditions": conditions}


def _file_of(registered: TaskList) -> ListFile:
    try:
        return ListFile(Path(registered.path), registered.day_first)
    except BadList as error:
        advice = f"Mend the file, import it from its new place, or run `tasks forget {registered.id}`."
        raise BadList(f"{error}\n{advice}") from error
