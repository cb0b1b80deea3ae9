"""The registered lists, read together: where they differ on a task, and the gaps that they can fill."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from ops_bus.events.tasks import Listing
from ops_bus.formatting import LOCAL, format_iso
from ops_console.queries.views import View, iso_time
from ops_console.rules.tasks.editing import EDITABLE
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.rows import CLOSED, Task
from ops_console.store.record import Record
from ops_console.task_lists.files import ListFile
from ops_console.task_lists.sheet import BadList, Cells

CONSOLE = "console"  # The source of what was added or edited here.
FILLED_FIELDS = ("done_when", "subject", "priority", "detail", "parent", "not_before")

Problem = Literal["no_condition", "boilerplate", "empty_in_one", "differ"]
PROBLEMS: tuple[Problem, ...] = get_args(Problem)

OLDEST = 10
_FILE_TYPES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")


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


class Sources:
    """Every registered list and its file, by name, and each task as they and the record have it.

    It reads every file again. One that cannot be read raises BadList, and never passes for a sound one.
    """

    def __init__(self, record: Record) -> None:
        with record.snapshot():
            self.lists = {each.id: each for each in record.open(TaskList)}
            self.files = {name: _file_of(each) for name, each in self.lists.items()}
            self.tasks = _gather(self.files, record.rows(Task))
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
            donor, value = next(iter(values.items()))
            written = format_iso(value, LOCAL) if field == "not_before" else value
            for name in task.empty_in(field):
                if field == "done_when" or field in self.files[name].columns:
                    yield Fill(name, task.id, field, written, donor)

    def texts_with(self, fills: Iterable[Fill]) -> dict[str, str]:
        changes: defaultdict[str, dict[str, Cells]] = defaultdict(dict)
        for fill in fills:
            changes[fill.source].setdefault(fill.task.casefold(), {})[fill.field] = fill.value
        return {name: file.text_with(changes[name]) for name, file in self.files.items()}

    def write_copies(self, texts: dict[str, str], output: Path) -> dict[str, str]:
        """Writes the lists to a folder, or one to a file, never over themselves. Returns where each went."""
        is_file = output.is_file() or (output.suffix.lower() in _FILE_TYPES and not output.is_dir())
        targets = {self._list_for(output, texts): output} if is_file else self._paths_in(output)
        if {path.resolve() for path in targets.values()} & {file.path for file in self.files.values()}:
            raise BadList(f"{output} would replace a registered list: use --write, which backs it up")
        for name, path in targets.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.files[name].encoded(texts[name]))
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


def _gather(files: dict[str, ListFile], tasks: Iterable[Task]) -> list[TaskVersions]:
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


def _normalised(values: Iterable[object]) -> set[str]:
    """The distinct values, where case, spacing and a final full stop make no difference."""
    return {" ".join(str(value).casefold().split()).rstrip(".") for value in values}


def _view(task: TaskVersions) -> View:
    conditions = task.values_of("done_when") | dict.fromkeys(task.empty_in("done_when"))
    return {"id": task.id, "subject": task.subject, "open": task.is_open, "conditions": conditions}


def _file_of(registered: TaskList) -> ListFile:
    try:
        return ListFile(Path(registered.path), registered.day_first)
    except BadList as error:
        advice = f"Mend the file, import it from its new place, or run `tasks forget {registered.id}`."
        raise BadList(f"{error}\n{advice}") from error
