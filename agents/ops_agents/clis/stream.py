"""For streams that do not mark where one model message ends: a message is a tool call or the last words."""

from collections.abc import Iterator

from ops_agents.clis.message import ModelMessage
from ops_agents.clis.reader import StreamReader
from ops_agents.clis.tail import Tail
from ops_agents.replies.reply import Call, Reply, judged
from ops_bus.ids import content_id


class ProseReader(StreamReader):
    def _begin(self) -> None:
        self._current: ModelMessage | None = None

    def begin_execution(self) -> None:
        super().begin_execution()
        self._current = None

    def _parse(self, message: ModelMessage) -> Reply:
        said = "".join(text for is_thought, text in message.parts if not is_thought)
        return judged(text=said, thoughts=[text for is_thought, text in message.parts if is_thought])

    def _saw_words(self, text: str, *, is_thought: bool = False) -> None:
        self._uncalled().parts.append((is_thought, text))

    def _saw_call(self, id: str, call: Call) -> None:
        """A call made while another is pending, with no words between, came in the same message."""
        if any(id in each.calls and id not in each.returned for each in self.open_messages):
            return
        current = self._current
        is_pending = current is not None and len(current.returned) < len(current.calls)
        (current if current and is_pending else self._uncalled()).calls[id] = call

    def _saw_last_words(self) -> ModelMessage:
        last, self._current = self._uncalled(), None
        self._saw_turn_end()
        return last

    def _uncalled(self) -> ModelMessage:
        """The message that is being written, or a new one if that has ended in calls."""
        if self._current is None or self._current.calls:
            self._current = self._message(content_id("streamed", self.session, self.message_count))
        return self._current


class StreamTail(Tail):
    reader: StreamReader

    def __init__(self, reader: StreamReader) -> None:
        super().__init__(reader)
        self._closed: list[ModelMessage] = []
        self._has_news = False

    def add(self, line: bytes) -> None:
        self._closed += self.reader.feed(line)
        self._has_news = True

    def messages(self, until: float | None = None) -> Iterator[ModelMessage]:
        closed, self._closed = self._closed, []
        self.grew, self._has_news = self._has_news, False
        yield from (*closed, *self.reader.open_messages)

    def discard(self) -> None:
        """The transcript has the same messages."""
        self._closed.clear()
