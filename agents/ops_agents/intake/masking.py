"""Masks secrets in the free text of an event."""

from typing import TypeVar

from msgspec.structs import replace

from ops_agents.intake.excerpts import excerpt, mask
from ops_bus.events.base import Event
from ops_bus.events.runs import LegEnded
from ops_bus.events.tasks import TaskAdded
from ops_bus.ids import content_id

E = TypeVar("E", bound=Event)

_LINE = 500
_PROSE = 50_000  # At four bytes a character this still fits an event.

# The fields that hold free text, in whichever event, and the length to which each may be cut.
_FREE_TEXT = {
    **dict.fromkeys(("key", "title", "value", "method", "trigger"), _LINE),
    **dict.fromkeys(("evidence", "counts", "question", "text", "checked", "detail", "done_when"), _PROSE),
    **dict.fromkeys(("reason", "cause", "error", "output"), _PROSE),
}


def masked(event: E, *, cut: bool) -> E:
    changes = {
        name: excerpt(text, limit) if cut else mask(text)
        for name, limit in _FREE_TEXT.items()
        if isinstance(text := getattr(event, name, None), str)
    }
    if key := getattr(event, "key", ""):
        changes["key"] = _distinct(key, changes["key"])
    if isinstance(event, LegEnded):
        evidence = tuple(replace(each, reason=mask(each.reason)) for each in event.evidence)
        return replace(event, evidence=evidence, **changes)
    if isinstance(event, TaskAdded):
        subject = mask(event.subject)
        changes["subject"] = subject if event.key else _distinct(event.subject, subject)  # Its identity.
        changes["parent"] = _distinct(event.parent, mask(event.parent))
    return replace(event, **changes)


def _distinct(key: str, shown: str) -> str:
    """Keys that differ only in what was masked or cut must stay different."""
    return shown if shown == key else f"{shown} {content_id('key', key)}"
