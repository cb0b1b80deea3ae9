"""Checkpoints as msgpack. They may cross a shared bus, so unlike a pickle they can carry no code."""

# mypy: disable-error-code="attr-defined, no-untyped-call"

import dataclasses
import datetime
import sys
from collections import deque
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum
from functools import reduce
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from uuid import UUID

import msgpack

_EXTENSION = 1

# Each type's name in a checkpoint, how it is taken apart, and how it is rebuilt. Subclasses come first.
_VALUES: dict[str, tuple[type, Callable[[Any], object], Callable[[Any], object]]] = {
    "tuple": (tuple, list, tuple),
    "set": (set, list, set),
    "frozenset": (frozenset, list, frozenset),
    "deque": (deque, lambda queue: [list(queue), queue.maxlen], lambda parts: deque(*parts)),
    "int": (int, hex, lambda text: int(text, 16)),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "timedelta": (datetime.timedelta, datetime.timedelta.total_seconds, lambda s: datetime.timedelta(0, s)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "path": (Path, str, Path),
    "namespace": (SimpleNamespace, vars, lambda fields: SimpleNamespace(**fields)),
}
# Subclasses that come back as their base.
_PLAIN: dict[type, Callable[[Any], object]] = {Mapping: dict, list: list, str: str.__str__, float: float}


class CheckpointError(RuntimeError):
    """A checkpoint could not be saved or loaded."""


def pack(value: object) -> bytes:
    try:
        return _packed(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise CheckpointError(f"the checkpoint cannot be saved: {error}") from error


def unpack(data: bytes) -> Any:
    try:
        return _unpacked(data)
    except (TypeError, ValueError, LookupError, RecursionError) as error:
        raise CheckpointError(f"the checkpoint cannot be read: {error}") from error


def _packed(value: object) -> bytes:
    return bytes(msgpack.packb(value, default=_take_apart, strict_types=True, unicode_errors="surrogatepass"))


def _unpacked(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=_rebuild, strict_map_key=False, unicode_errors="surrogatepass")


def _take_apart(value: Any) -> object:
    name = f"{type(value).__module__}:{type(value).__qualname__}"
    if hasattr(value, "model_dump"):  # As its SDK would send it, in case the class cannot be found again.
        return _extension(name, value.model_dump(by_alias=True, exclude_unset=True, warnings=False))
    if isinstance(value, Enum):
        return _extension(name, value.value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _extension(
            name, {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        )
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _extension(name, value._asdict())
    for known, (kind, take_apart, _) in _VALUES.items():
        if isinstance(value, kind):
            return _extension(known, take_apart(value))
    for kind, plain in _PLAIN.items():
        if isinstance(value, kind):
            return plain(value)
    raise TypeError(f"it holds a {type(value).__qualname__}; keep to data, dataclasses and SDK objects")


def _extension(name: str, parts: object) -> object:
    return msgpack.ExtType(_EXTENSION, _packed([name, parts]))


def _rebuild(_code: int, data: bytes) -> object:
    name, parts = _unpacked(data)
    if name in _VALUES:
        return _VALUES[name][2](parts)
    kind = _imported_class(name)
    try:
        return _instance(kind, parts) if kind else parts
    except (TypeError, ValueError):  # SDKs accept replies that their own classes would not validate.
        return parts


def _imported_class(name: str) -> type | None:
    """Nothing is imported on a checkpoint's word."""
    module, _, path = name.partition(":")
    found: object = reduce(
        lambda owner, part: getattr(owner, part, None), path.split("."), sys.modules.get(module)
    )
    return found if isinstance(found, type) else None


def _instance(kind: type, parts: Any) -> object:
    if hasattr(kind, "model_validate"):
        # Anthropic's and OpenAI's classes build their nested objects without validation, as for a response.
        lenient = kind.__module__.partition(".")[0] in ("anthropic", "openai")
        return kind.model_construct(**parts) if lenient else kind.model_validate(parts)
    if issubclass(kind, Enum):
        return kind(parts)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return kind(**parts)
    if dataclasses.is_dataclass(kind):
        instance = object.__new__(kind)
        for field, value in dict(parts).items():
            object.__setattr__(instance, field, value)
        return instance
    return parts
