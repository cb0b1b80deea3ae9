"""Codex's rollouts: a reply is an unbroken group of model items, and its tokens come apart from it."""

from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ops_agents.transcripts.model import INTERRUPTED, Call, Ending, Reply
from ops_agents.transcripts.reader import Reader, UnknownRecord, text_of
from ops_bus.events.base import Count
from ops_bus.events.turns import Tokens
from ops_bus.ids import content_id


class _Usage(Struct, frozen=True):
    input_tokens: Count = 0  # With the cache.
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class _Counts(Struct):
    total_token_usage: _Usage = _Usage()
    last_token_usage: _Usage = _Usage()


class _Error(Struct):
    message: str = ""
    codex_error_info: Any = None


class _Window(Struct):
    used_percent: float = 0
    resets_at: Any = None  # Seconds since 1970; a few versions wrote a date.


class _Limits(Struct):
    primary: _Window | None = None
    secondary: _Window | None = None

    @property
    def resets_at(self) -> float | None:
        full = [
            each.resets_at for each in (self.primary, self.secondary) if each and each.used_percent >= 100
        ]
        return max((at for at in full if isinstance(at, int | float) and 0 < at < 1e10), default=None)


class _Payload(Struct):
    """The fields that we read, of every kind of payload."""

    type: str = ""
    id: str | None = None
    cwd: str = ""
    source: Any = None
    forked_from_id: str | None = None
    model: str = ""
    turn_id: str | None = None
    role: str = ""
    content: Any = None
    summary: Any = None
    call_id: str | None = None
    name: str = ""
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    error: _Error | str | None = None
    rate_limits: _Limits | None = None
    info: _Counts | None = None
    response_id: str = ""
    usage: _Usage | None = None


class _Line(Struct):
    type: str = ""
    record_type: str = ""
    timestamp: datetime | None = None
    payload: Raw = Raw()  # The oldest files have none: the line is the payload.


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_payload = msgspec.json.Decoder(_Payload).decode


class CodexReader(Reader):
    cli = "codex"

    def _begin(self) -> None:
        self._is_subagent = self._is_fork = self._in_reply = False
        self._model = self._turn = self._recorded_response = ""
        self._place_in_turn = 0
        self._latest: Reply | None = None
        self._total: _Usage | None = None
        self._before_first_reply: Tokens | None = None

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        wrapped = record.get("type") in ("session_meta", "response_item") and "payload" in record
        return wrapped or record.keys() >= {"id", "timestamp", "instructions"}

    def _read(self, line: bytes) -> None:
        record = _decode_line(line)
        self._saw_time(record.timestamp)
        if record.record_type or record.type == "world_state":
            return
        body = bytes(record.payload) or line
        payload = _decode_payload(body)
        match record.type:
            case "session_meta" | "" if payload.id:
                self._read_header(payload.id, payload)
            case "turn_context":
                self._model = payload.model or self._model
                self._enter(payload.turn_id)
            case "event_msg":
                self._read_event(payload)
            case "token_usage_record":
                self._read_usage_record(payload)
            case "compacted":
                self.compactions += not self._is_subagent
            case _:
                self._read_item(payload, body)

    def _read_header(self, thread: str, header: _Payload) -> None:
        self._enter(thread)
        if self.session:  # A second header is the parent's, copied with its history.
            return
        self.session, self.folder, self._is_fork = thread, header.cwd, bool(header.forked_from_id)
        match header.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                self.session, self._is_subagent = parent, True

    def _enter(self, turn: str | None) -> None:
        if turn and turn != self._turn:
            self._turn, self._place_in_turn = turn, 0

    def _read_item(self, item: _Payload, body: bytes) -> None:
        if item.type.endswith("_call"):
            reply = self._current_reply(body)
            call = Call(item.name or item.type, _arguments(item), self.last_at)
            reply.calls[item.call_id or str(len(reply.calls))] = call
        elif item.type == "reasoning":
            reply = self._current_reply(body)
            reply.reasoned = True
            reply.reasoning += text_of(item.summary) + text_of(item.content)
        elif item.type == "message" and item.role == "assistant":
            self._current_reply(body).text += text_of(item.content)
        elif item.type == "message":
            self._in_reply = False
            self._saw_prompt(to_subagent=self._is_subagent)
        elif item.type.endswith("_output"):
            self._in_reply = False
            self._saw_result(item.call_id or "", text_of(item.output))
        elif item.type not in ("ghost_snapshot", "compaction"):
            raise UnknownRecord(item.type)

    def _current_reply(self, first_item: bytes) -> Reply:
        if self._latest and self._in_reply:
            return self._latest
        # Items seldom have ids. This one is the same in a fork, which copies turns under new times.
        self._place_in_turn += 1
        id = content_id("codex", self._turn, self._place_in_turn, first_item.strip()[:2000])
        reply = self._latest = self._reply(id, by_subagent=self._is_subagent)
        reply.model, self._in_reply = self._model, True
        reply.tokens, self._before_first_reply = self._before_first_reply, None
        return reply

    def _read_event(self, event: _Payload) -> None:
        if event.rate_limits:
            self.limit_resets_at = event.rate_limits.resets_at
        if event.type == "task_started":
            self._enter(event.turn_id)
        elif event.type in ("task_complete", "turn_aborted"):
            self._in_reply = False
            if not self._is_subagent:
                self._read_turn_end(event)
        elif event.info and event.info.total_token_usage != self._total:  # Counts are often repeated.
            self._total = event.info.total_token_usage
            if not self._recorded_response:
                self._count(event.info.last_token_usage)

    def _read_turn_end(self, event: _Payload) -> None:
        if event.type == "turn_aborted":
            self._saw_ending(INTERRUPTED)
        elif isinstance(event.error, str):
            self._saw_ending(Ending("failed", event.error))
        elif event.error:
            limited = event.error.codex_error_info == "usage_limit_exceeded"
            self._saw_ending(Ending("failed", event.error.message, rate_limited=limited))
        else:
            self._saw_turn_end()

    def _read_usage_record(self, record: _Payload) -> None:
        """Newer files give each response's usage a record, and repeat it in the running counts."""
        if not record.usage or record.response_id == self._recorded_response:
            return
        already_counted = not self._recorded_response and record.usage == self._total
        self._recorded_response = record.response_id
        if not already_counted:
            self._count(record.usage)

    def _count(self, usage: _Usage) -> None:
        if self._latest:
            self._latest.tokens = _plus(self._latest.tokens, usage)
        elif not (self._is_fork or self._is_subagent):  # These start with their parent's last count.
            self._before_first_reply = _plus(self._before_first_reply, usage)


def _arguments(call: _Payload) -> Any:
    if isinstance(call.arguments, str):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(call.arguments)
    return call.arguments or call.input or call.action


def _plus(tokens: Tokens | None, usage: _Usage) -> Tokens:
    tokens = tokens or Tokens()
    cached = usage.cached_input_tokens + usage.cache_write_input_tokens
    return Tokens(
        input=tokens.input + max(0, usage.input_tokens - cached),
        output=tokens.output + usage.output_tokens,
        cache_read=tokens.cache_read + usage.cached_input_tokens,
        cache_write=tokens.cache_write + usage.cache_write_input_tokens,
    )
