"""The contract of a CLI's readers: lines in, messages and evidence out."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar

import msgspec
from msgspec.structs import replace

from ops_agents.bounded import checked_json
from ops_agents.clis.confinement import VERDICT_TOOL
from ops_agents.clis.message import INTERRUPTED, TORN, Limit, ModelMessage, Observation
from ops_agents.replies.reply import Call, Reply, last_words
from ops_agents.replies.resets import reset_time
from ops_bus.events.turns import Usage
from ops_bus.ids import content_id

# A message's parts and tool results are spread over later lines, so this many stay open to additions.
OPEN_MESSAGES = 16
_VENDORS_ID_LENGTHS = range(16, 200)
OUR_PROMPT = "[ops-console] "  # Begins each, so that it never reads as an option.
_MACHINES_PROMPTS = (OUR_PROMPT, "<hook_prompt")  # They bring the model nothing new.


class UnknownRecord(ValueError):
    """A line that is JSON, but not a record that the reader knows."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"unknown record type {kind[:60]!r}")


class Reader(ABC):
    """Reads one session's records in bounded memory. A torn, malformed or unknown line goes to `on_skip`.

    A subclass defines `_read` and `_parse`. In `_read` it sets `session` and `folder`, fills in the message
    that `_message` returns, and reports all else through the `_saw_` methods.
    """

    cli: ClassVar[str]  # The CLI's name. A transcript's reader needs it.

    def __init__(self, path: Path = Path(), on_skip: Callable[[str], None] = lambda _cause: None) -> None:
        self.path = path
        self._on_skip = on_skip
        self.session = ""
        self.folder = ""  # Where the agent worked.
        self.attended: bool | None = None  # Whether a person was there. None: it is not recorded.
        self.prompt = ""  # The latest.
        self.prompt_at = 0.0
        self.task = ""  # The prompt to which the model first replied.
        self.first_at: float | None = None
        self.first_message_at: float | None = None
        self.last_at: float | None = None
        self.compactions: list[float | None] = []  # When.
        self.limit: Limit | None = None
        self.ending: Observation | None = None  # If nothing follows. None: nothing is of the main agent.
        self.last_reply: Reply | None = None  # The one with which the turn ended, if it has.
        self.totals: list[tuple[float | None, Usage]] = []  # The session's running totals, and when.
        self.has_unknown_past = False  # The totals include spend from before this file, of no known amount.
        self.left_unanswered: Observation | None = None  # An earlier prompt, which another followed.
        self.message_count = 0
        self.result_count = 0
        self._open: dict[str, ModelMessage] = {}
        self._last_of_main: ModelMessage | None = None
        self._prompted = self._compacted = False
        self._denied: dict[str, Observation] = {}  # By call, unless it has succeeded since.
        self._background: dict[str, str] = {}  # What runs there, by id.
        self._background_subagents: set[str] = set()  # Which of those ids are subagents'.
        self._abandoned: list[str] = []  # What still ran when the turn ended.
        self._begin()

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        """Returns whether only this CLI writes such a record. `import` asks this of a file's first ones."""
        return False

    def _begin(self) -> None:
        """Sets up what the subclass remembers between lines. A stream does so for each execution."""
        return

    @abstractmethod
    def _read(self, line: bytes) -> None:
        """Reads one record. Raises ValueError or msgspec.DecodeError for a line that is to be skipped."""

    @abstractmethod
    def _parse(self, message: ModelMessage) -> Reply:
        """Returns the message's parts as a reply, by way of its provider's parser in `ops_agents.replies`."""

    def subagent_files(self) -> list[Path]:
        """Returns the transcripts of the subagents that it has started so far."""
        return []

    def messages(self, lines: Iterable[bytes]) -> Iterator[ModelMessage]:
        """Every message of a whole file. Afterwards the reader knows how it ends."""
        for line in lines:
            yield from self.feed(line)
        yield from self.open_messages

    def feed(self, line: bytes) -> Iterator[ModelMessage]:
        """Reads a line, and gives the messages that are now too old to grow."""
        try:
            self._read(checked_json(line))
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            if line.strip():
                self._on_skip(str(error))
        while len(self._open) > OPEN_MESSAGES:
            yield self._open.pop(next(iter(self._open)))

    @property
    def open_messages(self) -> list[ModelMessage]:
        return list(self._open.values())

    def reply(self, message: ModelMessage) -> Reply:
        """The message as a reply. A call that the CLI took up was whole, whatever the finish reason."""
        reply = self._parse(message)._replace(usage=self.usage(message))
        calls = tuple(message.calls.values())
        return reply._replace(kind="tools", cause="", calls=calls) if calls else reply

    def usage(self, message: ModelMessage) -> Usage | None:
        usage = message.usage
        return usage and replace(usage, message=usage.message or message.id, session=message.session)

    def observations(self, *, since: float = 0, denied_since: float = 0) -> list[Observation]:
        """The evidence of how the session ends, from the records since these times."""
        seen = [self.ending] if self.ending and (self.ending.at or since) >= since else []
        if seen and self._abandoned:
            sentence = "It ended with background work still running"
            seen.append(Observation("abandoned", sentence, ", ".join(self._abandoned)))
        denied = [each for each in self._denied.values() if (each.at or denied_since) >= denied_since]
        return seen + denied[:1]

    @property
    def awaits_subagent(self) -> bool:
        """Whether a subagent in the background will begin another turn after this one."""
        return not self._background_subagents.isdisjoint(self._background)

    def _message(self, id: str, *, by_subagent: bool = False) -> ModelMessage:
        """The open message with this id, or a new one."""
        if id not in self._open:
            self.message_count += 1
            self.first_message_at = self.first_message_at or self.last_at
            self._open[id] = ModelMessage(
                self._unique_id(id),
                self.session,
                self.message_count,
                self.last_at,
                after_user=self._prompted,
                after_compaction=self._compacted,
                by_subagent=by_subagent,
            )
            self._prompted = self._compacted = False
            self.limit = None
        if not by_subagent:
            self._saw_ending(TORN)
            self._last_of_main = self._open[id]
        return self._open[id]

    def _unique_id(self, id: str) -> str:
        """Proxies for local models use short ids again and again. A fork's copy keeps its time."""
        return id if len(id) in _VENDORS_ID_LENGTHS else content_id("reply", id, self.last_at or self.session)

    def _saw_time(self, at: datetime | None) -> None:
        if at is not None and 1970 < at.year < 2200:
            self.last_at = (at if at.tzinfo else at.replace(tzinfo=UTC)).timestamp()
            self.first_at = self.first_at or self.last_at

    def _saw_prompt(self, text: str, *, to_subagent: bool = False) -> None:
        self._prompted = not text.startswith(_MACHINES_PROMPTS) and (self._prompted or text != self.prompt)
        if not to_subagent:
            if self.ending and self.ending.sign == "unfinished" and self._prompted and text != self.prompt:
                self.left_unanswered = self.ending
            self.prompt, self.prompt_at, self.limit = text, self.last_at or 0, None
            self.task = self.task if self.message_count else text
            self._saw_ending(TORN)

    def _saw_result(self, id: str, result: object, *, failed: bool = False) -> Call | None:
        """Gives a call its result. Returns the call, if it is known."""
        message = next((each for each in reversed(self._open.values()) if id in each.calls), None)
        if message is None:
            return None
        call = message.calls[id] = message.calls[id]._replace(result=result, failed=failed)
        if id not in message.returned:
            message.returned[id] = self.result_count = self.result_count + 1
        if self._denied and not failed:
            self._denied.pop(_key_of(call), None)
            if call.name.endswith(VERDICT_TOOL):  # A reviewer has done its work without them.
                self._denied.clear()
        return call

    def _saw_denial(self, call: Call) -> Observation:
        sentence = f"A call of {call.name} was denied, and nobody was there to allow it"
        denial = Observation("denied", sentence, _main_argument(call.args), self.last_at)
        self._denied[_key_of(call)] = denial
        return denial

    def _saw_compaction(self) -> None:
        self.compactions.append(self.last_at)
        self._compacted = True

    def _saw_limit(self, message: str, resets_at: float | None = None) -> None:
        """Notes a usage limit. Only for the CLI's own word: a tool's output may mention limits too."""
        said_at = self.last_at or time.time()
        known = self.limit or Limit("", None, said_at)
        self.limit = Limit(message, resets_at or known.resets_at or reset_time(message, said_at), known.since)

    def _saw_error(self, message: str, *, is_limit: bool = False, resets_at: float | None = None) -> None:
        """Notes an error that ended the turn."""
        if is_limit:
            self._saw_limit(message, resets_at)
        else:
            self.limit = None
        self._saw_ending(after_error(message, is_limit=is_limit))

    def _saw_ending(self, ending: Observation) -> None:
        if self._open and ending is INTERRUPTED:
            self.open_messages[-1].is_whole = True
        self._last_of_main = self.last_reply = None
        self.ending, self._abandoned = ending._replace(at=self.last_at), []

    def _saw_turn_end(self) -> None:
        """Notes that the program waits for a prompt, so that its last message is whole."""
        if last := self._last_of_main:
            last.is_whole = True
            if not last.calls:
                self.last_reply = self.reply(last)
                self.ending = Observation(*last_words(self.last_reply), at=self.last_at)
        self._abandoned = list(self._background.values())


def after_error(message: str, *, is_limit: bool) -> Observation:
    sentence = "It hit a usage limit" if is_limit else "It stopped after an error"
    return Observation("failed", sentence, message)


def text_of(content: object) -> str:
    """The words in a string, or in a list of parts. Other parts, such as images, are left out."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def _key_of(call: Call) -> str:
    return f"{call.name} {_main_argument(call.args)}"


def _main_argument(args: object) -> str:
    """The argument that says what a call does, which is by custom its first."""
    first = next(iter(args.values()), "") if isinstance(args, dict) else args
    return str(first or "")
