"""The registered lists, as the commands read them and bring the record up to date with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ops_bus.events.tasks import ListRegistered, TaskListed
from ops_bus.home import Home
from ops_console.cli.access import read, write
from ops_console.cli.errors import BadInput
from ops_console.cli.output import warn
from ops_console.health import find_service
from ops_console.rules.tasks.lists import TaskList
from ops_console.rules.tasks.rows import Task
from ops_console.task_lists.comparing import TaskVersions, changes_in, gather, normalised, without_effect
from ops_console.task_lists.files import ListFile
from ops_console.task_lists.sheet import BadList


class Sources(NamedTuple):
    lists: dict[str, TaskList]
    files: dict[str, ListFile]
    tasks: list[TaskVersions]
    boilerplate: set[str]


@contextmanager
def file_errors(advice: str = "") -> Iterator[None]:
    try:
        yield
    except BadList as error:
        raise BadInput(f"{error}{advice}") from error
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from error


def read_sources() -> Sources:
    """Reads every file again. One that cannot be read is an error, never a list without problems."""
    with read() as record, record.snapshot():
        lists, files = {each.id: each for each in record.open(TaskList)}, {}
        for name, each in lists.items():
            with file_errors(f"\nMend the file, import it from its new place, or run `tasks forget {name}`."):
                files[name] = ListFile(Path(each.path), each.day_first)
        return Sources(
            lists, files, gather(files, record.rows(Task)), normalised(record.policy().tasks.boilerplate)
        )


def record_list(registration: ListRegistered, file: ListFile | None) -> tuple[list[TaskListed], set[str]]:
    """Returns what was news to the record, and which of those tasks it knew."""
    with read() as record:
        before = {task.id: task for task in record.rows(Task)}
    # With no service, an earlier import may still be queued, and the record is no guide to what is news.
    news = changes_in(registration.name, file, before.values(), everything=find_service(Home.find()) is None)
    known = [before[event.task] for event in news if event.task in before]
    if write(registration, *news):
        with read() as record:
            for task in known:
                for remark in without_effect(task, record.find(Task, task.id), registration.name):
                    warn(remark)
    return news, {task.id for task in known}


def update_files(sources: Sources, texts: dict[str, str]) -> dict[str, str]:
    """Back up and rewrite the files that change, and import them again. Returns the backups."""
    changed = {name: text for name, text in texts.items() if text != sources.files[name].text}
    with file_errors():
        backups = {name: str(sources.files[name].replace_with(text)) for name, text in changed.items()}
        for name in changed:
            each = sources.lists[name]
            registration = ListRegistered(name=name, path=each.path, day_first=each.day_first)
            record_list(registration, ListFile(Path(each.path), each.day_first))
    return backups
