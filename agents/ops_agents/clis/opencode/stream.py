"""Reads the output of `opencode run`."""

from typing import Any

import msgspec

from ops_agents.clis import readable
from ops_agents.clis.message import TORN
from ops_agents.clis.opencode.records import MessageError, MessagePart, OpenCodeRecords
from ops_agents.clis.stream import StreamReader
from ops_agents.replies.fields import field, text_at

_TYPES = ("step_start", "step_finish", "text", "reasoning", "tool_use", "error")


class _PrintedPart(MessagePart):
    messageID: str = ""


class _Record(msgspec.Struct):
    part: _PrintedPart | None = None
    error: MessageError | None = None


_decode = msgspec.json.Decoder(_Record).decode


class OpenCodeStream(OpenCodeRecords, StreamReader):
    """Reads `--format json`, which has each part of the main agent's messages once it is finished."""

    def _begin(self) -> None:
        self._id = ""  # Of the message that is being printed.
        self._parts: list[MessagePart] = []

    @staticmethod
    def session_in(record: dict[str, Any]) -> str:
        is_ours = record.get("type") in _TYPES and not record.keys().isdisjoint({"part", "error"})
        return text_at(record, "sessionID") if is_ours else ""

    @staticmethod
    def readable(record: dict[str, Any]) -> str | None:
        match record:
            case {"type": "text", "part": {"text": text}}:
                return readable.said(text)
            case {"type": "reasoning", "part": {"text": text}}:
                return readable.thought(text)
            case {"type": "tool_use", "part": {"tool": name, "state": dict(state)}}:
                result = readable.returned(field(state, "error", "output"), failed="error" in state)
                return readable.called(name, state.get("input")) + result
            case {"type": "error", "error": dict(error)}:
                return readable.error(field(error.get("data"), "message") or error)
            case {"type": "step_start" | "step_finish", "part": _}:
                return ""
        return None

    def _read(self, line: bytes) -> None:
        record = _decode(line)
        if record.error:
            self._saw_failure(record.error)
        elif part := record.part:
            if part.messageID != self._id:
                self._id, self._parts = part.messageID, []
                self._saw_ending(TORN)
            self._parts.append(part)
            self._saw_reply(self._id, self._parts, self.model, is_main=True)
