"""Reads Gemini CLI's transcripts."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from ops_agents.clis.gemini.records import LOOPED, GeminiRecords
from ops_agents.clis.message import INTERRUPTED, TORN, ModelMessage, Observation
from ops_agents.clis.reader import UnknownRecord, text_of
from ops_agents.replies.providers import gemini
from ops_agents.replies.reply import Call, Reply
from ops_agents.replies.troubles import names_a_limit
from ops_agents.replies.usage import tokens_including_cache
from ops_bus.events.base import Count
from ops_bus.events.turns import Usage

_AFTER_A_SUMMARY = "Got it. Thanks for the additional context"
_LOOP_WARNING = "System: Potential loop detected"
_GAVE_UP = Observation(
    "unfinished",
    "Gemini CLI took the prompt back unanswered, as it does after only empty replies, an error or a signal.",
)


class _Tokens(Struct):
    input: Count = 0  # With the cache.
    output: Count = 0  # Without the thoughts.
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0


class _Thought(Struct):
    description: str = ""


class _Call(Struct):
    id: str
    name: str
    args: Any = None
    result: Any = None
    status: str = ""
    timestamp: datetime | None = None


class _Record(Struct, rename="camel"):
    """A header, a message or an edit. An older file is one header that holds all its messages."""

    session_id: str = ""
    start_time: datetime | None = None
    kind: str = ""
    messages: list["_Record"] = []
    id: str = ""
    type: str = ""
    timestamp: datetime | None = None
    content: Any = None
    model: str = ""
    thoughts: list[_Thought] = []
    tool_calls: list[_Call] = []
    tokens: _Tokens | None = None
    # These edit the history that the model sees. What was said before stays said, and paid for.
    update: dict[str, msgspec.Raw] | None = field(default=None, name="$set")
    patch: dict[str, msgspec.Raw] | None = field(default=None, name="$patch")
    rewind_to: str = field(default="", name="$rewindTo")


_decode = msgspec.json.Decoder(_Record).decode


class GeminiTranscript(GeminiRecords):
    """Reads one session. A message is written again, whole, whenever it changes."""

    def _begin(self) -> None:
        self._is_subagent = self._is_unanswered = False
        self._model = ""  # The latest: the record of an empty reply names none.

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return record.keys() >= {"sessionId", "projectHash"}

    def subagent_files(self) -> list[Path]:
        return sorted((self.path.parent / self.session).glob("*.jsonl")) if self.session else []

    def _parse(self, message: ModelMessage) -> Reply:
        return gemini.read({"candidates": [{"content": {"parts": message.parts}, "finishReason": "STOP"}]})

    def _read(self, line: bytes) -> None:
        record = _decode(line)
        if record.session_id:
            self._read_header(record)
        elif record.id:
            self._read_message(record)
        elif record.rewind_to:
            if self._is_unanswered and self.ending and self.ending.sign == TORN.sign:
                self._saw_ending(_GAVE_UP)
        elif record.update is None and record.patch is None:
            raise UnknownRecord(record.type)

    def _read_header(self, header: _Record) -> None:
        self._is_subagent = header.kind == "subagent"
        named_after_parent = self._is_subagent and self.path.parent.parent.name == "chats"
        self.session = self.path.parent.name if named_after_parent else header.session_id
        with suppress(OSError):
            self.folder = (self.path.parent.parent / ".project_root").read_text().strip()
        self._saw_time(header.start_time)
        for message in header.messages:
            self._read_message(message)

    def _read_message(self, record: _Record) -> None:
        self._saw_time(record.timestamp)
        text = text_of(record.content)
        match record.type:
            case "gemini" if text.startswith(_AFTER_A_SUMMARY) and not record.tokens:
                self._read_compaction()
            case "gemini" if _is_the_models(record):
                self._read_reply(record)
            case "user" if text.startswith(_LOOP_WARNING) and not self._is_subagent:
                self._saw_ending(LOOPED)  # Unless a reply follows.
            case "user" if text:  # The rest hold the results of tools.
                self._saw_prompt(text, to_subagent=self._is_subagent)
                self._is_unanswered = True
            case "error" if not self._is_subagent:
                self._saw_error(text, is_limit=names_a_limit(text))
            case "info" if text == "Request cancelled." and not self._is_subagent:
                self._saw_ending(INTERRUPTED)
            case "gemini" | "user" | "info" | "warning" | "error":
                pass
            case _:
                self._on_skip(str(UnknownRecord(record.type)))

    def _read_compaction(self) -> None:
        self._prompted = self._is_unanswered = False  # What passed for a prompt was the summary.
        if not self._is_subagent:
            self._saw_compaction()

    def _read_reply(self, record: _Record) -> None:
        message = self._message(record.id, by_subagent=self._is_subagent)
        content = record.content if isinstance(record.content, list) else [record.content or ""]
        message.parts = [
            *({"text": thought.description, "thought": True} for thought in record.thoughts),
            *({"text": part} if isinstance(part, str) else part for part in content),
        ]
        self._model, self._is_unanswered = record.model or self._model, False
        if used := record.tokens:
            tokens = tokens_including_cache(used.input + used.tool, used.output + used.thoughts, used.cached)
            message.usage = Usage(tokens=tokens, model=self._model)
        for each in record.tool_calls:
            self._read_call(message, each)
        # No record ends a turn. A message's calls are added in the next line, and until then it is blank.
        if text_of(content).strip() or record.content == []:
            message.is_whole = True
            if not self._is_subagent:
                self._saw_turn_end()

    def _read_call(self, message: ModelMessage, recorded: _Call) -> None:
        self._saw_time(recorded.timestamp)
        message.calls.setdefault(recorded.id, Call(recorded.name, recorded.args, at=self.last_at))
        if (result := _result(recorded.result)) is not None:
            self._read_outcome(recorded.id, recorded.status, result)


def _is_the_models(record: _Record) -> bool:
    """To keep the history valid, the program writes words of its own as the model's, in a list of parts."""
    return bool(record.tokens or record.model or not (record.content and isinstance(record.content, list)))


def _result(parts: object) -> str | None:
    match parts:
        case None:
            return None
        case [{"functionResponse": {"response": {"output": str(text)} | {"error": str(text)}}}, *_]:
            return text
    return text_of(parts) or msgspec.json.encode(parts).decode()
