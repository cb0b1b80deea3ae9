"""Reads Codex's transcripts, which it calls rollouts."""

from contextlib import suppress
from glob import escape
from pathlib import Path
from typing import Any

import msgspec

from ops_agents.bounded import checked_json
from ops_agents.clis.codex.records import (
    Counts,
    LinePayload,
    decode_line,
    decode_payload,
    outcome_of,
    threads_in,
    without_chunk_ids,
)
from ops_agents.clis.message import INTERRUPTED, ModelMessage
from ops_agents.clis.reader import Reader, UnknownRecord, text_of
from ops_agents.replies.fields import field, list_at, text_at
from ops_agents.replies.providers import responses
from ops_agents.replies.reply import Call, Reply
from ops_agents.replies.usage import tokens_including_cache
from ops_bus.events.turns import Tokens, Usage
from ops_bus.ids import content_id

_COPYING_PAUSE = 0.5  # Seconds. A fork writes the history that it copies with no longer gap.


class CodexTranscript(Reader):
    """Reads one thread. A reply is an unbroken group of model items, and its tokens come apart from it."""

    cli = "codex"

    def _begin(self) -> None:
        self._is_subagent = self._is_fork = self._in_message = False
        self._thread = self._model = self._turn = self._recorded_response = ""
        self._copied_from = ""  # While a fork's copy of its parent is being read.
        self._place_in_turn = 0
        self._latest: ModelMessage | None = None
        self._total: Counts | None = None
        self._before_first_message: Tokens | None = None
        self._resets_at: float | None = None
        self._subagents: dict[str, Path | None] = {}

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        wrapped = record.get("type") in ("session_meta", "response_item") and "payload" in record
        return wrapped or record.keys() >= {"id", "timestamp", "instructions"}

    def subagent_files(self) -> list[Path]:
        """They lie among all other rollouts, in the folder of this one's day or a later one."""
        for thread in [thread for thread, file in self._subagents.items() if file is None]:
            day = self.path.parent
            days = (each for each in day.parent.parent.parent.glob("[0-9]*/[0-9]*/[0-9]*") if each >= day)
            files = (file for each in days for file in each.glob(f"rollout-*{escape(thread)}.jsonl"))
            self._subagents[thread] = next(files, None)
        return [file for file in self._subagents.values() if file]

    def _parse(self, message: ModelMessage) -> Reply:
        return responses.read({"output": message.parts})

    def _read(self, line: bytes) -> None:
        record, before = decode_line(line), self.last_at
        self._saw_time(record.timestamp)
        if (self.last_at or 0) - (before or 0) > _COPYING_PAUSE and not _is_timed(self._turn, self._thread):
            self._copied_from = ""
        if record.record_type or record.type == "world_state":
            return
        body = bytes(record.payload) or line
        payload = decode_payload(body)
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
                self._read_compaction()
            case _:
                self._read_item(payload, body)

    def _read_header(self, thread: str, header: LinePayload) -> None:
        if self.session:  # A second header is the parent's, copied with its history.
            self._copied_from = self._copied_from or ("" if self._is_subagent else thread)
            return self._enter(thread)
        self._enter(thread)
        self.session = self._thread = thread
        self.folder, self._is_fork = header.cwd, bool(header.forked_from_id)
        match header.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                self.session, self._is_subagent = header.session_id or parent, True
            case str(source):
                self.attended = source != "exec"
        self._copied_from = "" if self._is_subagent else header.forked_from_id or ""
        return None

    def _enter(self, turn: str | None) -> None:
        if turn and turn != self._turn:
            self._turn, self._place_in_turn = turn, 0
            if _is_timed(turn, self._thread) and turn > self._thread:
                self._copied_from = ""

    def _read_item(self, item: LinePayload, body: bytes) -> None:
        if item.type.endswith("_call"):
            message = self._current_message(body)
            call = Call(item.name or item.type, _arguments(item), at=self.last_at)
            message.calls[item.call_id or str(len(message.calls))] = call
        elif item.type == "reasoning" or (item.type, item.role) == ("message", "assistant"):
            self._current_message(body).parts.append(msgspec.json.decode(body))
        elif item.type == "message":
            self._in_message = False
            if item.role == "user":
                self._saw_prompt(text_of(item.content), to_subagent=self._is_subagent)
        elif item.type.endswith("_output"):
            self._in_message = False
            self._read_output(item.call_id or "", text_of(item.output))
        elif item.type not in ("ghost_snapshot", "compaction"):
            raise UnknownRecord(item.type)

    def _read_output(self, id: str, output: str) -> None:
        failed, is_denied, running = outcome_of(output)
        call = self._saw_result(id, without_chunk_ids(output), failed=failed)
        if call and is_denied:
            self._saw_denial(call)
        elif call and running:
            self._background.setdefault(running, text_at(call.args, "cmd") or str(call.args))
        elif call and call.name == "spawn_agent":
            self._subagents |= dict.fromkeys(set(threads_in(output)) - self._subagents.keys())
        elif call:
            self._background.pop(str(field(call.args, "session_id")), None)

    def _current_message(self, first_item: bytes) -> ModelMessage:
        if self._latest and self._in_message:
            return self._latest
        # Items seldom have ids. This one is the same in a fork, which copies turns under new times.
        self._place_in_turn += 1
        self._in_message = True
        return self._new_message(
            content_id("codex", self._turn, self._place_in_turn, first_item.strip()[:2000])
        )

    def _new_message(self, id: str) -> ModelMessage:
        message = self._latest = self._message(id, by_subagent=self._is_subagent)
        message.session = self._copied_from or self.session
        if tokens := self._before_first_message:
            message.usage, self._before_first_message = Usage(tokens=tokens, model=self._model), None
        return message

    def _read_event(self, event: LinePayload) -> None:
        if event.rate_limits:
            self._resets_at = event.rate_limits.resets_at
        if event.type == "task_started":
            self._enter(event.turn_id)
            self._background.clear()  # An execution takes its processes with it.
        elif event.type == "item_completed":
            self._read_completed(event.item)
        elif event.type in ("task_complete", "turn_aborted"):
            self._in_message = False
            if not self._is_subagent:
                self._read_turn_end(event)
        elif event.info and event.info.total_token_usage != self._total:  # Counts are often repeated.
            self._total = event.info.total_token_usage
            if not self._recorded_response:
                self._count(event.info.last_token_usage)

    def _read_completed(self, item: object) -> None:
        self._background.pop(text_at(item, "process_id"), None)
        for thread in list_at(item, "receiver_thread_ids"):
            self._subagents.setdefault(str(thread), None)

    def _read_turn_end(self, event: LinePayload) -> None:
        if event.type == "turn_aborted":
            self._saw_ending(INTERRUPTED)
        elif isinstance(event.error, str):
            self._saw_error(event.error)
        elif event.error:
            is_limit = event.error.codex_error_info == "usage_limit_exceeded"
            self._saw_error(event.error.message, is_limit=is_limit, resets_at=self._resets_at)
        else:
            self._saw_turn_end()

    def _read_compaction(self) -> None:
        latest = self._latest
        if latest and latest.is_whole and latest is self._last_of_main and not self.last_reply:
            latest.is_turn = bool(latest.calls)  # Otherwise it is the summary.
        self._in_message = False
        if not self._is_subagent:
            self._saw_compaction()

    def _read_usage_record(self, record: LinePayload) -> None:
        """Newer files give each response's usage a record, and repeat it in the running counts."""
        if not record.usage or record.response_id == self._recorded_response:
            return
        already_counted = not self._recorded_response and record.usage == self._total
        self._recorded_response, self._model = record.response_id, record.model or self._model
        if already_counted:
            return
        if self._latest is None or self._latest.is_whole:  # A response without items.
            self._new_message(content_id("codex", self._turn, record.response_id))
        assert self._latest
        self._latest.is_whole, self._in_message = True, False
        self._count(record.usage)

    def _count(self, usage: Counts) -> None:
        tokens = tokens_including_cache(
            usage.input_tokens, usage.output_tokens, usage.cached_input_tokens, usage.cache_write_input_tokens
        )
        if self._latest:
            before = self._latest.usage.tokens if self._latest.usage else Tokens()
            self._latest.usage = Usage(tokens=before + tokens, model=self._model)
        elif not (self._is_fork or self._is_subagent):  # These start with their parent's last count.
            self._before_first_message = (self._before_first_message or Tokens()) + tokens


def _is_timed(*ids: str) -> bool:
    """Whether all are UUIDs of version 7, which sort by time."""
    return all(len(id) == 36 and id[14] == "7" for id in ids)


def _arguments(call: LinePayload) -> Any:
    if isinstance(call.arguments, str):
        with suppress(msgspec.DecodeError, ValueError):
            return msgspec.json.decode(checked_json(call.arguments.encode()))
    return call.arguments or call.input or call.action
