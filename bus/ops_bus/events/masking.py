"""Masks every text of an event or a question, unless a field's type or name says otherwise."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin
from zlib import crc32

import msgspec
from msgspec.structs import replace

from ops_bus import ids
from ops_bus.events.base import Id, Name
from ops_bus.masking import cut, distinct, mask, mask_id, mask_name, without_escapes

T = TypeVar("T")
_Masker = Callable[[str], str]

# What things are known by. Two that differ only in a secret stay different.
_NAMES = {"key", "scope", "parent", "source"}
# Free text that rules compare, and that so must stay different too.
_COMPARED = {
    ("FindingRaised", "key"),
    ("FindingRaised", "cause"),
    ("FindingResolved", "key"),
    ("ClaimMade", "value"),
    ("ChallengeRaised", "question"),
    ("Listing", "subject"),
}
# Free text that is compared only where another field is empty.
_STANDS_IN = {"TaskAdded": ("subject", "key"), "Listing": ("detail", "subject")}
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
    "start",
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
    return distinct(text, mask_name(text), limit)


def _told_apart(text: str, limit: int | None = None) -> str:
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
    if not changes:
        return struct
    name, other = _STANDS_IN.get(type(struct).__name__, ("", ""))
    if name in changes and not getattr(struct, other):
        changes[name] = _told_apart(getattr(struct, name), _limit_of(type(struct), name))
    if type(struct).__name__ == "FindingRaised":
        changes["hidden"] = _hidden_of(struct, changes)
    return _with_its_ids(replace(struct, **changes), struct)


def _hidden_of(finding: Any, changes: dict[str, Any]) -> int:
    """By this, rules tell whether two findings that read the same said the same.

    It is a sum, so that it comes out the same if the sender masks one part and the service another.
    """
    lost: Counter[str] = Counter()
    for name in changes.keys() & {"title", "evidence"}:
        lost += _pieces_of(without_escapes(getattr(finding, name))) - _pieces_of(changes[name])
    return int(finding.hidden + sum(crc32(piece.encode()) for piece in lost.elements())) % 2**32


def _pieces_of(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+|\S", text))


def _with_its_ids(shown: msgspec.Struct, original: msgspec.Struct) -> msgspec.Struct:
    """A finding or a claim has the id of its own words, whichever secrets a process knows."""
    name, wanted = _ids_of(original)
    if wanted == _ids_of(shown)[1]:
        return shown
    return replace(shown, **{name: ids.carrying(getattr(shown, name), wanted)})


def _ids_of(struct: msgspec.Struct) -> tuple[str, list[str]]:
    """The field that can carry ids, and those that the event stands for."""

    def said(*names: str) -> list[str]:
        return [without_escapes(getattr(struct, name)) for name in names]

    match type(struct).__name__:
        case "FindingRaised":
            scope, key, title = said("scope", "key", "title")
            return "key" if key else "title", [ids.finding_id(scope, key, title)]
        case "FindingResolved":
            return "key", ids.finding_ids_named(*said("scope", "key"))
        case "ClaimMade":
            return "method", [ids.claim_id(*said("scope", "key", "method"))]
    return "", []


@cache
def _maskers(kind: type[msgspec.Struct]) -> tuple[tuple[str, _Masker], ...]:
    return tuple(
        (field.name, _masker(field.name, field.type, kind.__name__))
        for field in msgspec.structs.fields(kind)
        if _holds_text(field.type) and (kind.__name__, field.name) not in _VERBATIM
    )


def _masker(name: str, hint: Any, kind: str = "") -> _Masker:
    limit = _limit_in(hint)
    if (kind, name) in _COMPARED:
        return partial(_told_apart, limit=limit)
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
