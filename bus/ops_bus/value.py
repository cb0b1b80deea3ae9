"""The base of every event, setting and row: an immutable struct built by keyword."""

from typing import TYPE_CHECKING, Any, dataclass_transform

import msgspec


class _KeywordOnly(msgspec.StructMeta):
    # msgspec passes every option on to subclasses except this one.
    def __new__(cls, name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any) -> Any:
        return super().__new__(cls, name, bases, body, kw_only=True, **options)


if TYPE_CHECKING:

    @dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(msgspec.field,))
    class Value(msgspec.Struct, frozen=True):
        def __init_subclass__(cls, **options: Any) -> None: ...

else:

    class Value(msgspec.Struct, metaclass=_KeywordOnly, frozen=True, omit_defaults=True):
        """Defaults are left out when stored, so the default of an event or row field never changes."""
