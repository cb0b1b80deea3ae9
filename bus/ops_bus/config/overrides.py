"""Tables in which one agent sets some keys of a global table, such as [agents.NAME.loops]."""

from types import new_class
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict

from ops_bus.config.table import Table

T = TypeVar("T", bound=Table)


class Overrides(Table):
    """Some keys of another table. One that is None follows that table."""

    @property
    def given(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}

    def over(self, table: T) -> T:
        """Raises ValueError if the result is not valid."""
        return type(table)(**asdict(table) | given) if (given := self.given) else table


def overrides_of(table: type[Table], name: str) -> type[Overrides]:
    """The keys of `table`, which is [name], each with its limits but with no default."""
    hints = {field.name: field.type | None for field in msgspec.structs.fields(table)}
    doc = f"Any key of [{name}], for this agent alone."
    body = {"__annotations__": hints, "__doc__": doc, "__module__": __name__, **dict.fromkeys(hints)}
    return new_class(f"Own{table.__name__}", (Overrides,), exec_body=lambda space: space.update(body))
