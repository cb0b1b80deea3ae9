"""Imports a list into a timeline, as `tasks import` does into a home."""

from ops_bus.events.tasks import ListRegistered
from ops_console.rules.tasks.lists import TaskList, sharing_ids
from ops_console.rules.tasks.rows import Task
from ops_console.task_lists.changes import changes_in, without_effect
from ops_console.task_lists.files import ListFile


def events_of(path, text, tasks, *, everything=False, **options):
    """The list is named after its file."""
    path.write_text(text)
    registration = ListRegistered(name=path.stem, path=str(path), **options)
    return [
        registration,
        *changes_in(registration, ListFile(path), tasks, everything=everything),
    ]


def import_list(timeline, path, text, **options):
    """Returns the remarks on edits that had no effect."""
    before = {task.id: task for task in timeline.rows(Task)}
    registration, *news = events_of(path, text, before.values(), **options)
    for event in (registration, *news):
        assert timeline.operator(event) is None
    changed = ((before.get(event.task), timeline.get(Task, event.task)) for event in news)
    same_ids = sharing_ids(timeline.rows(TaskList))
    return [remark for old, new in changed for remark in without_effect(old, new, path.stem, same_ids)]
