"""The registered lists, read together: what they say of each task, and copies of them."""

import heapq
from pathlib import Path
from typing import NamedTuple

from ops_console.queries.views import View, iso_time
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.rows import Task
from ops_console.store.record import Record
from ops_console.task_lists.comparing import PROBLEMS, TaskVersions, gather, normalised, problem_of
from ops_console.task_lists.files import ListFile
from ops_console.task_lists.sheet import BadList

OLDEST = 10
_FILE_TYPES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson")


class Sources(NamedTuple):
    """Every registered list and its file, by name, and each task as they and the record have it."""

    lists: dict[str, TaskList]
    files: dict[str, ListFile]
    tasks: list[TaskVersions]
    boilerplate: set[str]


def read_sources(record: Record) -> Sources:
    """Reads every file again. One that cannot be read raises BadList, and never passes for a sound one."""
    with record.snapshot():
        lists = {each.id: each for each in record.open(TaskList)}
        files = {name: _file_of(each) for name, each in lists.items()}
        boilerplate = normalised(record.policy().tasks.boilerplate)
        return Sources(lists, files, gather(files, record.rows(Task)), boilerplate)


def _file_of(registered: TaskList) -> ListFile:
    try:
        return ListFile(Path(registered.path), registered.day_first)
    except BadList as error:
        advice = f"Mend the file, import it from its new place, or run `tasks forget {registered.id}`."
        raise BadList(f"{error}\n{advice}") from error


def check_conditions(sources: Sources) -> View:
    """The tasks whose closing condition is missing or disputed, with counts, and the oldest open ones."""
    judged = ((task, problem_of(task, sources.boilerplate)) for task in sources.tasks)
    found = [_conditions_view(task) | {"problem": problem} for task, problem in judged if problem]
    still_open = [task for task in sources.tasks if task.is_open]
    oldest = heapq.nsmallest(OLDEST, still_open, key=lambda task: task.since or float("inf"))
    return {
        "examined": len(sources.tasks),
        "open": len(still_open),
        **{problem: sum(row["problem"] == problem for row in found) for problem in PROBLEMS},
        "sources": {name: len(file.entries) for name, file in sources.files.items()},
        "tasks": found,
        "oldest_open": [
            {"id": task.id, "since": iso_time(task.since), "subject": task.subject} for task in oldest
        ],
    }


def _conditions_view(task: TaskVersions) -> View:
    conditions = task.values_of("done_when") | dict.fromkeys(task.empty_in("done_when"))
    return {"id": task.id, "subject": task.subject, "open": task.is_open, "conditions": conditions}


def write_copies(files: dict[str, ListFile], texts: dict[str, str], output: Path) -> dict[str, str]:
    """Writes the lists to a folder, or one to a file, but never over themselves. Returns where each went."""
    is_file = output.is_file() or (output.suffix.lower() in _FILE_TYPES and not output.is_dir())
    targets = {_list_for(output, files, texts): output} if is_file else _in_folder(output, files)
    if {path.resolve() for path in targets.values()} & {file.path for file in files.values()}:
        raise BadList(f"{output} would replace a registered list: use --write, which backs it up")
    for name, path in targets.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[name].encoded(texts[name]))
    return {name: str(path) for name, path in targets.items()}


def _list_for(output: Path, files: dict[str, ListFile], texts: dict[str, str]) -> str:
    alike = [name for name, file in files.items() if file.path.suffix.lower() == output.suffix.lower()]
    fitting = [name for name in alike if texts[name] != files[name].text] or alike
    if len(fitting) != 1:
        cause = f"{' and '.join(fitting)} would all go there" if fitting else "none is of its type"
        raise BadList(f"{output} can hold one list, and {cause}: give a folder")
    return fitting[0]


def _in_folder(folder: Path, files: dict[str, ListFile]) -> dict[str, Path]:
    names = [file.path.name for file in files.values()]
    return {
        name: folder / (file.path.name if names.count(file.path.name) == 1 else f"{name}-{file.path.name}")
        for name, file in files.items()
    }
