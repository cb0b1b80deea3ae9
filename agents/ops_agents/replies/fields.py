"""Reads the fields of dicts and SDK objects alike. Any field may be missing or null."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

_MAX_TOKENS = 10**12


def fields_of(source: Any) -> object:
    """A dict where there is one to be had: asking a pydantic model for a field that it lacks is slow."""
    if source is None or isinstance(source, dict):
        return source
    if hasattr(source, "__pydantic_extra__"):
        return vars(source) | (source.__pydantic_extra__ or {})
    return dict(source) if isinstance(source, Mapping) else source


def field(source: object, *spellings: str) -> Any:
    fields = fields_of(source)
    for name in spellings:
        value = fields.get(name) if isinstance(fields, dict) else getattr(fields, name, None)
        if value is not None:
            return value.value if isinstance(value, Enum) else value
    return None


def text_at(source: object, *spellings: str) -> str:
    value = field(source, *spellings)
    return value if isinstance(value, str) else ""


def list_at(source: object, *spellings: str) -> list[Any]:
    value = field(source, *spellings)
    return list(value) if isinstance(value, list | tuple) else []


def count_at(source: object, *spellings: str) -> int:
    value = field(source, *spellings)
    return int(value) if isinstance(value, int | float) and 0 < value < _MAX_TOKENS / 2 else 0


def error_in(source: object) -> str:
    error = field(source, "error")
    return (text_at(error, "message") or str(error)) if error else ""


def as_dict(source: Any) -> dict[str, Any]:
    """One block or message as its SDK would send it."""
    if hasattr(source, "model_dump"):
        private = getattr(source, "__api_exclude__", None)
        return dict(source.model_dump(by_alias=True, exclude_none=True, exclude=private, warnings=False))
    fields = source if isinstance(source, Mapping) else getattr(source, "__dict__", {})
    return {name: value for name, value in fields.items() if value is not None}
