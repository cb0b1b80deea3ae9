"""The base of every table of config.toml, and what a table says about its own settings."""

import shlex
from collections.abc import Sequence
from functools import cache
from typing import Annotated, NamedTuple, get_args, get_origin

import msgspec
from msgspec import Meta

from ops_bus.value import Value

CommandLine = str | tuple[str, ...]


class Table(Value, forbid_unknown_fields=True):
    """A table of config.toml. Each setting is `Annotated` with `about` or `host_only`, and has a default."""


def about(description: str, **constraints: object) -> Meta:
    """A setting that is part of the published policy."""
    return Meta(description=description, **constraints)  # type: ignore[call-overload, no-any-return]


def host_only(description: str) -> Meta:
    """A command, address or secret: it stays in the file and is never part of the published policy."""
    return Meta(description=description, extra={"host_only": True})


def words_of(command: str | Sequence[str]) -> list[str]:
    """Text is split as a shell would split it, but no shell runs it."""
    try:
        return shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError as error:
        raise ValueError(f"the command {command!r} cannot be split into words: {error}") from None


class Setting(NamedTuple):
    """One key of a table."""

    name: str
    default: object
    description: str
    host_only: bool
    table: type[Table] | None  # Set when the setting is itself a table,
    named: bool  # or a dict of them, such as [agents.NAME].


@cache
def settings_of(table: type[Table]) -> tuple[Setting, ...]:
    return tuple(map(_setting, msgspec.structs.fields(table)))


def _setting(field: msgspec.structs.FieldInfo) -> Setting:
    hint, *_, meta = get_args(field.type) if get_origin(field.type) is Annotated else (field.type, Meta())
    default = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
    named = get_origin(hint) is dict
    inner = get_args(hint)[1] if named else hint
    table = inner if isinstance(inner, type) and issubclass(inner, Table) else None
    return Setting(field.name, default, meta.description or "", bool(meta.extra), table, named)
