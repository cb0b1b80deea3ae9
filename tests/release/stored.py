"""Stored values as plain data, by their stored names. The release and today's code both run this."""

import dataclasses
import datetime
import enum
from collections import deque
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import msgspec
import pydantic
from msgspec import inspect

LOWER_BOUNDS, UPPER_BOUNDS = ("ge", "gt", "min_length"), ("le", "lt", "max_length")


def in_full(value):
    """A row or an event as JSON, with the defaults that storing it leaves out."""
    match value:
        case msgspec.Struct():
            names = _stored_names(value.__struct_encode_fields__, value.__struct_config__.array_like)
            return dict(zip(names, map(in_full, msgspec.structs.astuple(value)), strict=True))
        case dict():
            return {key: in_full(each) for key, each in value.items()}
        case list() | tuple():
            return [in_full(each) for each in value]
    return msgspec.to_builtins(value)


def fields_of(kinds):
    """What each stored field takes, and its default, by a path such as `turn.turn.tools[].name`."""
    found = {}
    for name, kind in kinds.items():
        _describe(inspect.type_info(kind), name, found)
    return found


def _stored_names(names, array_like):
    return [str(place) for place in range(len(names))] if array_like else names


def _describe(info, path, found):
    field = found.setdefault(path, {"takes": [], "bounds": {}})
    if isinstance(info, inspect.Metadata):
        return _describe(info.type, path, found)
    if isinstance(info, inspect.UnionType):
        for each in info.types:
            _describe(each, path, found)
    elif isinstance(info, inspect.LiteralType | inspect.EnumType):
        choices = getattr(info, "values", None) or info.cls
        field["takes"] += [repr(in_full(choice)) for choice in choices]
    else:
        field["takes"].append(type(info).__name__)
        bounds = {name: getattr(info, name, None) for name in (*LOWER_BOUNDS, *UPPER_BOUNDS, "pattern")}
        field["bounds"] |= {name: bound for name, bound in bounds.items() if bound is not None}
        _describe_parts(info, path, found)
    return None


def _describe_parts(info, path, found):
    if isinstance(info, inspect.StructType):
        names = _stored_names([part.encode_name for part in info.fields], info.array_like)
        for name, part in zip(names, info.fields, strict=True):
            _describe(part.type, f"{path}.{name}", found)
            if part.required:
                found[f"{path}.{name}"]["required"] = True
            else:
                default = part.default_factory() if part.default is inspect.NODEFAULT else part.default
                found[f"{path}.{name}"]["default"] = in_full(default)
    elif item := getattr(info, "item_type", None) or getattr(info, "value_type", None):
        _describe(item, f"{path}[]", found)


class Colour(enum.Enum):
    RED = "red"


class Point(NamedTuple):
    x: int
    y: int


@dataclasses.dataclass
class Plan:
    pages: list[str]
    colour: Colour


class Page(pydantic.BaseModel):
    url: str
    status: int = 200


# A value of each sort that a checkpoint may hold. It names these classes by this module.
CHECKPOINT = {
    "messages": [{"role": "user", "content": "Check the shop. \ud83d"}],
    "plain": [None, True, 1.5, 2**80, b"\xff", {1: "one"}],
    "collections": [(1, 2), {3}, frozenset({4}), deque([5], 9)],
    "times": [
        datetime.datetime(2025, 1, 9, 20, tzinfo=datetime.UTC),
        datetime.date(2025, 1, 9),
        datetime.timedelta(seconds=90),
    ],
    "library": [Decimal("0.10"), UUID(int=7), Path("notes/plan.md")],
    "own": [Plan(["/cart"], Colour.RED), Point(1, 2), Page(url="/sale", status=404)],
}
