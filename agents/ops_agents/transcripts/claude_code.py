"""Claude Code's transcripts: a line for each block of a message, each with the message's usage."""

from collections import deque
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from ops_agents.replies.reply import Ending as Stop
from ops_agents.transcripts.model import INTERRUPTED, NO_ENDING, Call, Ending, Reply
from ops_agents.transcripts.reader import Reader, UnknownRecord, text_of
from ops_bus.events.base import Count, Timestamp
from ops_bus.events.turns import Tokens

_BOOKKEEPING = {
    *("agent-color", "agent-name", "agent-setting", "ai-title", "atis-latch", "attachment", "cost-state"),
    *(
        "custom-title",
        "file-history-delta",
        "file-history-snapshot",
        "last-prompt",
        "mode",
        "permission-mode",
    ),
    *("pr-link", "progress", "queue-operation", "summary", "tag", "worktree-state"),
}
_STOPS: dict[str | None, Stop] = {
    "end_turn": Stop.WHOLE,
    "stop_sequence": Stop.WHOLE,
    "max_tokens": Stop.CUT_OFF,
    "model_context_window_exceeded": Stop.CUT_OFF,
    "refusal": Stop.REFUSED,
}


class _Block(Struct):
    type: str
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class _CacheWrites(Struct):
    ephemeral_1h_input_tokens: Count | None = None


class _Usage(Struct):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: _CacheWrites | None = None


class _Message(Struct):
    content: str | list[_Block] = ""
    id: str = ""
    model: str = ""
    stop_reason: str | None = None
    usage: _Usage | None = None

    @property
    def blocks(self) -> list[_Block]:
        return [_Block("text", self.content)] if isinstance(self.content, str) else self.content


class _Quota(Struct, rename="camel"):
    resets_at: Timestamp | None = None


class _Fork(Struct, rename="camel"):
    session_id: str = ""


class _Record(Struct, rename="camel"):
    type: str
    subtype: str = ""
    uuid: str = ""
    parent_uuid: str | None = None
    timestamp: datetime | None = None
    session_id: str = ""
    cwd: str = ""
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    error: Any = None
    forked_from: _Fork | None = None
    quota_limits: _Quota | None = None
    message: _Message | None = None


_decode = msgspec.json.Decoder(_Record).decode


class ClaudeCodeReader(Reader):
    cli = "claude-code"

    def _begin(self) -> None:
        self._recent_lines: deque[str] = deque(maxlen=256)

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        chained = record.keys() >= {"sessionId", "type"} and record.keys() & {"uuid", "message"}
        return bool(chained) or record.keys() >= {"summary", "leafUuid"}

    def subagent_files(self) -> list[Path]:
        return sorted((self.path.with_suffix("") / "subagents").rglob("agent-*.jsonl"))

    def _read(self, line: bytes) -> None:
        record = _decode(line)
        if record.message or not self.session:  # A fork starts with copies of another session's lines.
            self.session = (record.forked_from or record).session_id or self.session
        self.folder = self.folder or record.cwd
        if record.uuid and not self._is_new(record):
            return
        self._saw_time(record.timestamp)
        match record.type, record.message:
            case "assistant", _Message(model="<synthetic>") as message:
                self._read_notice(record, message)
            case "assistant", _Message() as message if message.id:
                self._read_reply(record, message)
            case "user", _Message() as message:
                self._read_user(record, message)
            case "system", _:
                self._read_system(record)
            case kind, _ if kind not in _BOOKKEEPING:
                raise UnknownRecord(kind)

    def _is_new(self, record: _Record) -> bool:
        if record.uuid in self._recent_lines:
            return False
        if record.parent_uuid and record.parent_uuid not in reversed(self._recent_lines):
            self._last_of_main = None  # A line is missing, perhaps the one with that reply's text.
        self._recent_lines.append(record.uuid)
        return True

    def _read_reply(self, record: _Record, message: _Message) -> None:
        reply = self._reply(message.id, by_subagent=record.is_sidechain)
        reply.model = message.model
        reply.stop = _STOPS.get(message.stop_reason, reply.stop)
        if message.usage:
            reply.tokens = _largest(reply.tokens or Tokens(), message.usage)
            if writes := message.usage.cache_creation:
                reply.cache_write_1h = max(reply.cache_write_1h, writes.ephemeral_1h_input_tokens or 0)
        for block in message.blocks:
            self._add(reply, block)
        # A line of thinking may carry the final stop reason although the text is still to come.
        thinking = any("thinking" in block.type for block in message.blocks)
        reply.reasoned |= thinking
        if reply.stop is Stop.WHOLE and not thinking and not record.is_sidechain:
            self._saw_turn_end()

    def _add(self, reply: Reply, block: _Block) -> None:
        reply.text += block.text
        reply.reasoning += block.thinking
        if block.type == "tool_use":
            reply.calls.setdefault(block.id, Call(block.name, block.input, self.last_at))

    def _read_notice(self, record: _Record, message: _Message) -> None:
        """The program wrote this message itself: it is no reply, and has no price."""
        if record.quota_limits:
            self.limit_resets_at = record.quota_limits.resets_at
        if record.is_sidechain:
            return
        if record.is_api_error_message:
            text = " ".join(block.text for block in message.blocks)
            self._saw_ending(Ending("failed", text, rate_limited=record.error == "rate_limit"))
        elif self.ending != INTERRUPTED:
            self._saw_ending(NO_ENDING)

    def _read_user(self, record: _Record, message: _Message) -> None:
        results = [block for block in message.blocks if block.type == "tool_result"]
        for block in results:
            self._saw_result(block.tool_use_id, text_of(block.content), failed=bool(block.is_error))
        text = "".join(block.text for block in message.blocks)
        if text.startswith("[Request interrupted by user"):
            if not record.is_sidechain:
                self._saw_ending(INTERRUPTED)
        elif results or record.is_compact_summary or _is_local_command(text):
            return
        elif not record.is_meta:
            self._saw_prompt(to_subagent=record.is_sidechain)
        elif not record.is_sidechain:  # Such as a nudge, by a hook or by Claude Code itself.
            self._saw_ending(NO_ENDING)

    def _read_system(self, record: _Record) -> None:
        if record.is_sidechain:
            return
        if record.subtype == "compact_boundary":
            self.compactions += 1
        elif record.subtype in ("turn_duration", "stop_hook_summary"):
            self._saw_turn_end()


def _is_local_command(text: str) -> bool:
    """Such as /exit, which the model is not asked to answer."""
    return text.startswith(("<command-name>", "<local-command-", "Caveat: The messages below"))


def _largest(tokens: Tokens, usage: _Usage) -> Tokens:
    """Early lines of a message may hold placeholders."""
    return Tokens(
        input=max(tokens.input, usage.input_tokens or 0),
        output=max(tokens.output, usage.output_tokens or 0),
        cache_read=max(tokens.cache_read, usage.cache_read_input_tokens or 0),
        cache_write=max(tokens.cache_write, usage.cache_creation_input_tokens or 0),
    )
