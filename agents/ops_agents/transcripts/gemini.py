"""Gemini CLI's sessions: a message is written again, whole, whenever it changes."""

from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from ops_agents.transcripts.model import INTERRUPTED, Call, Ending
from ops_agents.transcripts.reader import Reader, UnknownRecord, text_of
from ops_bus.events.base import Count
from ops_bus.events.turns import Tokens


class _Tokens(Struct):
    input: Count = 0  # With the cache.
    output: Count = 0  # Without the thoughts.
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0

    def as_ours(self) -> Tokens:
        uncached = max(0, self.input + self.tool - self.cached)
        return Tokens(input=uncached, output=self.output + self.thoughts, cache_read=self.cached)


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


class GeminiReader(Reader):
    cli = "gemini"

    def _begin(self) -> None:
        self._is_subagent = False

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return record.keys() >= {"sessionId", "projectHash"}

    def subagent_files(self) -> list[Path]:
        return sorted((self.path.parent / self.session).glob("*.jsonl")) if self.session else []

    def _read(self, line: bytes) -> None:
        record = _decode(line)
        if record.session_id:
            self._read_header(record)
        elif record.id:
            self._read_message(record)
        elif record.update is None and record.patch is None and not record.rewind_to:
            raise UnknownRecord(record.type)

    def _read_header(self, header: _Record) -> None:
        self._is_subagent = header.kind == "subagent"
        named_after_parent = self._is_subagent and self.path.parent.parent.name == "chats"
        self.session = self.path.parent.name if named_after_parent else header.session_id
        self._saw_time(header.start_time)
        for message in header.messages:
            self._read_message(message)

    def _read_message(self, message: _Record) -> None:
        self._saw_time(message.timestamp)
        match message.type:
            case "gemini":
                self._read_reply(message)
            case "user" if text_of(message.content):  # The rest hold the results of tools.
                self._saw_prompt(to_subagent=self._is_subagent)
            case "error" if not self._is_subagent:
                self._saw_ending(Ending("failed", text_of(message.content)))
            case "info" if text_of(message.content) == "Request cancelled." and not self._is_subagent:
                self._saw_ending(INTERRUPTED)
            case "user" | "info" | "warning" | "error":
                pass
            case _:
                self._on_skip(str(UnknownRecord(message.type)))

    def _read_reply(self, message: _Record) -> None:
        reply = self._reply(message.id, by_subagent=self._is_subagent)
        reply.model, reply.text = message.model, text_of(_without_thoughts(message.content))
        reply.reasoning = "\n".join(thought.description for thought in message.thoughts)
        reply.reasoned = bool(message.thoughts)
        reply.tokens = message.tokens.as_ours() if message.tokens else reply.tokens
        for call in message.tool_calls:
            self._saw_time(call.timestamp)
            reply.calls[call.id] = Call(
                call.name, call.args, self.last_at, _result(call.result), call.status == "error"
            )
        # No record ends a turn, and calls are added later: a blank message proves nothing.
        if reply.text.strip() and not self._is_subagent:
            self._saw_turn_end()


def _without_thoughts(content: object) -> object:
    if isinstance(content, list):
        return [part for part in content if not (isinstance(part, dict) and part.get("thought"))]
    return content


def _result(parts: object) -> str | None:
    match parts:
        case None:
            return None
        case [{"functionResponse": {"response": {"output": str(text)} | {"error": str(text)}}}, *_]:
            return text
    return text_of(parts) or msgspec.json.encode(parts).decode()
