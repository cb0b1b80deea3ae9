"""Masks every text of an event or a question, unless a field's type or name says otherwise."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec.structs import replace

from ops_bus.events.base import Id, Name
from ops_bus.masking import cut, distinct, mask, mask_id

T = TypeVar("T")
_Masker = Callable[[str], str]

# What things are known by. Two that differ only in a secret stay different.
_NAMES = {"key", "scope", "parent", "source"}
# Ids and paths whose type is plain `str`.
_IDS = {
    "run",
    "task",
    "entry",
    "session",
    "message",
    "scan",
    "finding",
    "delivery",
    "bid",
    "host",
    "sidecar",
    "sensor",
}
_PATHS = {"path", "transcript", "recommended"}
# The policy has no secret setting, and a restored row has to be the row that was saved.
_VERBATIM = {("PolicyApplied", "policy"), ("RowRestored", "data")}


def masked(value: T) -> T:
    """The struct as it may travel. It is the same object if nothing had to change."""
    result: T = _masked(value, mask)
    return result


def masked_name(text: str, limit: int | None = None) -> str:
    """A key or a scope as events carry it."""
    return distinct(text, mask(text), limit)


def masked_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """A question's arguments, each as a field of that name, so that they find what the events made."""
    return {name: _masked(value, _masker(name, str)) for name, value in arguments.items()}


def _masked(value: Any, masker: _Masker) -> Any:
    if isinstance(value, str):
        return value if (shown := masker(value)) == value else shown
    if isinstance(value, msgspec.Struct):
        return _masked_fields(value)
    if isinstance(value, tuple | list | set | frozenset):
        items = [_masked(item, masker) for item in value]
        return value if items == list(value) else tuple(items)
    if isinstance(value, dict):
        entries = {_masked(key, masked_name): _masked(item, masker) for key, item in value.items()}
        return value if entries == value else entries
    return value


def _masked_fields(struct: msgspec.Struct) -> msgspec.Struct:
    changes = {}
    for name, masker in _maskers(type(struct)):
        if (value := getattr(struct, name)) and (shown := _masked(value, masker)) is not value:
            changes[name] = shown
    if "subject" in changes and getattr(struct, "key", None) == "":  # Then it is what a task is known by.
        changes["subject"] = masked_name(struct.subject, _limit_of(type(struct), "subject"))  # type: ignore[attr-defined]
    return replace(struct, **changes) if changes else struct


@cache
def _maskers(kind: type[msgspec.Struct]) -> tuple[tuple[str, _Masker], ...]:
    return tuple(
        (field.name, _masker(field.name, field.type))
        for field in msgspec.structs.fields(kind)
        if _holds_text(field.type) and (kind.__name__, field.name) not in _VERBATIM
    )


def _masker(name: str, hint: Any) -> _Masker:
    limit = _limit_in(hint)
    if name in _IDS | _PATHS or Id in _parts_of(hint):
        return partial(mask_id, limit=limit) if limit else mask_id
    if name in _NAMES:
        return partial(masked_name, limit=limit) if limit else masked_name
    return partial(_mask_within, limit) if limit else mask


def _mask_within(limit: int, text: str) -> str:
    """A mask is longer than a short password, and must not get a valid event refused."""
    return cut(mask(text), limit) if len(text) <= limit else mask(text)


def _holds_text(hint: Any) -> bool:
    """False for numbers, enums and the names of agents, which are part of a subject on the bus."""
    if hint == Name or get_origin(hint) is Literal:
        return False
    if get_origin(hint) is Annotated:
        return _holds_text(get_args(hint)[0])
    if parts := get_args(hint):
        return any(map(_holds_text, parts))
    return hint not in (int, float, bool, bytes, type(None), ...)


def _parts_of(hint: Any) -> Iterator[Any]:
    yield hint
    for part in get_args(hint):
        yield from _parts_of(part)


def _limit_in(hint: Any) -> int | None:
    texts = (get_args(part) for part in _parts_of(hint) if get_origin(part) is Annotated)
    return next((meta.max_length for kind, meta, *_ in texts if kind is str), None)


def _limit_of(kind: type[msgspec.Struct], name: str) -> int | None:
    return next(_limit_in(field.type) for field in msgspec.structs.fields(kind) if field.name == name)
