"""Secrets masked in the free text of an event that was written by hand."""

from typing import TypeVar

from msgspec.structs import replace

from ops_agents.intake.excerpts import mask
from ops_bus.events.base import Event
from ops_bus.events.tasks import TaskAdded
from ops_bus.ids import content_id

E = TypeVar("E", bound=Event)

_STATED = ("title", "evidence", "value", "method", "counts", "question", "text", "checked")
_FREE_TEXT = (*_STATED, "reason", "cause", "output")


def masked(event: E) -> E:
    changes = {name: mask(text) for name in _FREE_TEXT if isinstance(text := getattr(event, name, None), str)}
    if isinstance(key := getattr(event, "key", None), str):
        changes["key"] = distinct_key(key, mask(key))
    if isinstance(event, TaskAdded):
        changes |= _task_text(event)
    return replace(event, **changes)


def _task_text(task: TaskAdded) -> dict[str, str]:
    """Without a key the subject is the identity, so subjects that differ only in a secret must stay apart."""
    return {
        "subject": mask(task.subject) if task.key else distinct_key(task.subject, mask(task.subject)),
        "parent": distinct_key(task.parent, mask(task.parent)),
        "detail": mask(task.detail),
        "done_when": mask(task.done_when),
    }


def distinct_key(key: str, shown: str) -> str:
    """Keys that differ only in what was masked or cut must stay different."""
    return shown if shown == key else f"{shown} {content_id('key', key)}"
