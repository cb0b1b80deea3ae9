from typing import Any, Protocol

from ops_bus.client.clients import QuestionRefused
from ops_bus.events.base import Event
from ops_bus.mail import Message


class Connection(Protocol):
    """What a leg needs of a bus client."""

    def publish(self, event: Event, /) -> object: ...
    def beat(self, event: Event, /) -> object: ...
    def inbox(self) -> tuple[Message, ...]: ...
    def ask(self, topic: str, timeout: float = ..., **args: Any) -> Any: ...
    def close(self) -> object: ...


def answer_to(connection: Connection, topic: str, timeout: float = 2.0, **args: Any) -> Any:
    """None if no service answers, or if it refuses."""
    try:
        return connection.ask(topic, timeout, **args)
    except QuestionRefused:
        return None
