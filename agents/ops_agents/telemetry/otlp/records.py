"""What a request holds, in plain Python values and the same for both encodings."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

Signal = Literal["traces", "logs", "metrics"]
Attributes = dict[str, Any]


class Refusal(Exception):
    """A request that is not taken, with its HTTP status. The text names the cause."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Refused(NamedTuple):
    """Word of a refusal."""

    cause: str
    is_a_loss: bool = False  # The sender was an exporter, and will not try again.


class RawEvent(NamedTuple):
    """An event in a span, or a log record."""

    name: str
    fields: Attributes  # Its attributes, and those of its body.
    trace: str = ""
    span: str = ""


class RawSpan(NamedTuple):
    trace: str
    id: str
    parent: str  # Empty if it has none in its own process.
    name: str
    scope: str  # The instrumentation that made it.
    start: float
    end: float
    attributes: Attributes
    events: list[RawEvent]
    error: str | None  # The message of a status that is an error.
    has_lost_attributes: bool


class Export(NamedTuple):
    """One process's part of a request. Spans and logs are decoded as they are read, which may refuse them."""

    resource: Attributes
    spans: Iterable[RawSpan] = ()
    logs: Iterable[RawEvent] = ()
    measured_at: float = 0  # When its metrics were collected, by its own clock.
