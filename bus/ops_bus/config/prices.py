from typing import Annotated

from msgspec import Meta

from ops_bus.config.base import Table, about

_Rate = Annotated[float, Meta(ge=0, le=1e6)] | None


class PriceTable(Table):
    """A model's price in US dollars a million tokens, in place of the built-in one. Put NAME in quotes."""

    input: Annotated[_Rate, about("Required")] = None
    output: Annotated[_Rate, about("Required")] = None
    cache_read: Annotated[_Rate, about("If not set, the same as input")] = None
    cache_write: Annotated[_Rate, about("If not set, the same as input")] = None
    cache_write_1h: Annotated[_Rate, about("Kept for an hour; if not set, the same as cache_write")] = None

    def __post_init__(self) -> None:
        if self.input is None or self.output is None:
            raise ValueError("set both input and output, in US dollars a million tokens")
