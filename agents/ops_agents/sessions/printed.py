"""A session's stream, in the shape of a transcript that is being followed."""

from collections.abc import Iterator

from ops_agents.clis.message import Message
from ops_agents.clis.reader import StreamReader
from ops_agents.clis.tail import Tail


class Printed(Tail):
    reader: StreamReader

    def __init__(self, reader: StreamReader) -> None:
        super().__init__(reader)
        self._closed: list[Message] = []
        self._has_news = False

    def add(self, line: bytes) -> None:
        self._closed += self.reader.feed(line)
        self._has_news = True

    def messages(self, until: float | None = None) -> Iterator[Message]:
        closed, self._closed = self._closed, []
        self.grew, self._has_news = self._has_news, False
        yield from (*closed, *self.reader.open_messages)

    def discard(self) -> None:
        """The transcript has the same messages."""
        self._closed.clear()
