"""Readers of what a CLI prints while the wrapper runs it."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

from ops_agents.clis.message import TORN, ModelMessage
from ops_agents.clis.reader import Reader
from ops_agents.clis.tail import Tail
from ops_agents.replies.reply import Call, Reply, judged
from ops_bus.events.turns import Tokens
from ops_bus.ids import content_id


class StreamReader(Reader):
    """Reads a CLI's JSON output, through all the executions of one session."""

    def __init__(self, model: str = "") -> None:
        self.model = model  # As the command line names it.
        self.stated: dict[str, Tokens] = {}  # By model, what the CLI says that this execution used in all.
        super().__init__()
        self.begin_execution()

    @staticmethod
    @abstractmethod
    def session_in(record: dict[str, Any]) -> str:
        """Returns the id of the session that a record names, if only this CLI prints such; otherwise ""."""

    @staticmethod
    def readable(record: dict[str, Any]) -> str | None:
        """Returns what `runs logs` shows for a record, made with `clis.readable`. None shows it as it is."""
        return None

    def begin_execution(self) -> None:
        self._saw_ending(TORN)
        self.limit, self.stated, self._background = None, {}, {}
        self._begin()


class ProseReader(StreamReader):
    """Reads a stream that does not mark where a message ends: each is a tool call or the last words."""

    def _begin(self) -> None:
        self._current: ModelMessage | None = None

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
    """Offers a stream in the shape of a transcript that is being followed."""

    reader: StreamReader

    def __init__(self, reader: StreamReader) -> None:
        super().__init__(reader)
        self._closed: list[ModelMessage] = []
        self._has_grown = False

    def add(self, line: bytes) -> None:
        self._closed += self.reader.feed(line)
        self._has_grown = True

    def messages(self, until: float | None = None) -> Iterator[ModelMessage]:
        closed, self._closed = self._closed, []
        self.grew, self._has_grown = self._has_grown, False
        yield from (*closed, *self.reader.open_messages)

    def discard(self) -> None:
        """Forgets the closed messages, when the transcript has the same ones."""
        self._closed.clear()
