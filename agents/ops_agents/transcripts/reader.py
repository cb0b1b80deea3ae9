"""What the readers share: lines in, whole replies out, in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from ops_agents.transcripts.model import NO_ENDING, Ending, Reply
from ops_agents.transcripts.turns import ending_after
from ops_bus.ids import content_id

# A reply's blocks and tool results are spread over later lines, so this many stay open to additions.
OPEN_REPLIES = 16
_VENDORS_ID_LENGTHS = range(16, 200)


class UnknownRecord(ValueError):
    """A line that is JSON, but not a record that the reader knows."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"unknown record type {kind[:60]!r}")


class Reader(ABC):
    """Reads one file. A line that is torn, malformed or of an unknown type goes to `on_skip`."""

    cli: ClassVar[str]

    def __init__(self, path: Path, on_skip: Callable[[str], None] = lambda _cause: None) -> None:
        self.path = path
        self._on_skip = on_skip
        self.session = ""
        self.folder = ""  # Where the agent worked.
        self.first_at: float | None = None
        self.last_at: float | None = None
        self.compactions = 0
        self.limit_resets_at: float | None = None
        self.ending: Ending | None = None  # None: the file has nothing of the main agent.
        self.ending_at = 0.0  # Of an interrupt or an error.
        self._open: dict[str, Reply] = {}
        self.reply_count = 0
        self._last_of_main: Reply | None = None
        self._prompted = False
        self._begin()

    @staticmethod
    @abstractmethod
    def recognises(record: dict[str, Any]) -> bool:
        """Whether only this program writes such a record."""

    @abstractmethod
    def _begin(self) -> None:
        """Sets up what this reader remembers between lines."""

    @abstractmethod
    def _read(self, line: bytes) -> None: ...

    def subagent_files(self) -> list[Path]:
        return []

    def replies(self, lines: Iterable[bytes]) -> Iterator[Reply]:
        """Every reply of a whole file. Afterwards the reader knows how it ends."""
        for line in lines:
            yield from self.feed(line)
        yield from self.open_replies

    def feed(self, line: bytes) -> Iterator[Reply]:
        """Reads a line, and gives the replies that are now too old to grow."""
        try:
            self._read(line)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            if line.strip():
                self._on_skip(str(error))
        while len(self._open) > OPEN_REPLIES:
            yield self._open.pop(next(iter(self._open)))

    @property
    def open_replies(self) -> list[Reply]:
        return list(self._open.values())

    def _reply(self, id: str, *, by_subagent: bool) -> Reply:
        """The open reply with this id, or a new one."""
        if id not in self._open:
            self.reply_count += 1
            self._open[id] = Reply(
                self._global(id), self.session, self.reply_count, self.last_at, self._prompted, by_subagent
            )
            self._prompted = False
        if not by_subagent:
            self._last_of_main, self.ending = self._open[id], NO_ENDING
        return self._open[id]

    def _global(self, id: str) -> str:
        """Proxies for local models use short ids again and again. A fork's copy keeps its time."""
        return id if len(id) in _VENDORS_ID_LENGTHS else content_id("reply", id, self.last_at or self.session)

    def _saw_time(self, at: datetime | None) -> None:
        if at is not None and 1970 < at.year < 2200:
            self.last_at = (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
            self.first_at = self.first_at or self.last_at

    def _saw_prompt(self, *, to_subagent: bool) -> None:
        self._prompted = True
        if not to_subagent:
            self._saw_ending(NO_ENDING)

    def _saw_result(self, call: str, result: str, *, failed: bool = False) -> None:
        for reply in reversed(self._open.values()):
            if call in reply.calls:
                reply.calls[call] = reply.calls[call]._replace(result=result, failed=failed)
                return

    def _saw_ending(self, ending: Ending) -> None:
        self._last_of_main, self.ending, self.ending_at = None, ending, self.last_at or 0.0

    def _saw_turn_end(self) -> None:
        """The program waits for a prompt, so its last reply is known to be whole."""
        if self._last_of_main:
            self.ending = ending_after(self._last_of_main)


def text_of(content: object) -> str:
    """The words in a string, or in a list of parts. Other parts, such as images, are left out."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))
