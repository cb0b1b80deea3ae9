"""Reads Claude Code's transcripts."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from math import inf
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ops_agents.clis.claude_code.hooks import DIALECT
from ops_agents.clis.claude_code.records import STRUCTURED, SYNTHETIC, ClaudeCodeRecords, words_in
from ops_agents.clis.message import TORN, Observation
from ops_agents.clis.reader import UnknownRecord
from ops_agents.clis.tail import Tail
from ops_agents.replies.fields import count_at, field, text_at
from ops_agents.replies.reply import Call

_BOOKKEEPING = {
    *("agent-color", "agent-name", "agent-setting", "ai-title", "api-request-blob", "api-request-route"),
    *("api-request-shape", "atis-latch", "custom-title", "file-history-delta", "file-history-snapshot"),
    *("last-prompt", "mode", "permission-mode", "pr-link", "progress", "queue-operation", "summary", "tag"),
    *("tools-used", "worktree-state"),
}
_ATTENDED = {"sdk-cli": False, "sdk-py": None, "sdk-ts": None}  # An SDK may serve a script or a person.
_MAIN_THREAD = ("sdk", "repl_main_thread")  # How a request's source begins, unless it is a side request.
_LOCAL_COMMANDS = ("<command-name>", "<local-command-", "Caveat: The messages below")  # Such as /exit.
_CLOCK_JITTER = 0.2  # Seconds by which lines that are written together may be out of order.
_HEAD_BYTES = 256 * 1024
_NOTIFIED = re.compile(rb"<task-id>(\w+)</task-id>")


class _Attachment(Struct):
    type: str = ""
    total: Any = None


class _Decision(Struct):
    decision: str = ""
    source: str = ""


class _ToolResult(Struct, rename="camel"):
    background_task_id: str | None = None
    is_async: bool = False
    agent_id: str | None = None


class _Fork(Struct, rename="camel"):
    session_id: str = ""


class _Line(Struct, rename="camel"):
    type: str
    subtype: str = ""
    uuid: str = ""
    parent_uuid: str | None = None
    timestamp: datetime | None = None
    session_id: str = ""
    cwd: str = ""
    entrypoint: str = ""
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    error: Any = None
    forked_from: _Fork | None = None
    quota_limits: Any = None
    tool_denial_kind: str | None = None
    permission_decision: _Decision | None = None
    tool_use_result: _ToolResult | list[Any] | str | None = None
    message: Raw = Raw(b"{}")  # Decoded only where it is needed: copies of whole requests come here too.
    attachment: _Attachment = msgspec.field(default_factory=_Attachment)
    query_source: str = ""
    model_usage: Any = None
    total_cost: float | None = msgspec.field(default=None, name="totalCostUSD")
    has_unknown_model_cost: bool = False

    @property
    def is_denial(self) -> bool:
        """With nobody to ask, a call is recorded as rejected by the user, but on the settings' authority."""
        made = self.permission_decision
        by_the_settings = (
            made is not None and made.decision == "reject" and not made.source.startswith("user")
        )
        return by_the_settings or self.tool_denial_kind == "permission-rule"


_decode_line = msgspec.json.Decoder(_Line).decode
_decode_body = msgspec.json.Decoder(dict[str, Any]).decode


class ClaudeCodeTranscript(ClaudeCodeRecords):
    """Reads one session. A fork begins with copies of its parent's lines, and continues its running total."""

    def _begin(self) -> None:
        self._recent_lines: deque[str] = deque(maxlen=256)
        self._is_asking = False  # A request of the main thread has had no line in answer.
        self._was_reprompted = False  # And it followed a blank reply.
        self._budget = inf  # Its own, in dollars.
        self._has_own_lines = False
        self._first_copy, self._copied_until = "", 0.0

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        chained = record.keys() >= {"sessionId", "type"} and record.keys() & {"uuid", "message"}
        return bool(chained) or record.keys() >= {"summary", "leafUuid"}

    def subagent_files(self) -> list[Path]:
        return sorted((self.path.with_suffix("") / "subagents").rglob("agent-*.jsonl"))

    def _read(self, line: bytes) -> None:
        record = _decode_line(line)
        if record.type in ("user", "assistant") or not self.session:  # A fork starts with copied lines.
            self.session = (record.forked_from or record).session_id or self.session
        self.folder = self.folder or record.cwd
        body = _decode_body(record.message) if record.type in ("user", "assistant") else {}
        if record.uuid and not self._is_new(record):
            return
        self._saw_time(record.timestamp)
        if self._is_a_copy(record):
            return
        if record.entrypoint:
            self.attended = _ATTENDED.get(record.entrypoint, True)
        if self._background and b"<task-notification>" in line:
            for task in _NOTIFIED.findall(line):
                self._background.pop(task.decode(), None)
        self._read_record(record, body)

    def _read_record(self, record: _Line, body: dict[str, Any]) -> None:
        match record.type:
            case "assistant":
                self._read_assistant(record, body)
            case "user":
                self._read_user(record, body)
            case "system" if not record.is_sidechain:
                self._read_system(record)
            case "api-request":
                self._is_asking |= record.query_source.startswith(_MAIN_THREAD)
            case "cost-state":
                self._read_cost_state(record)
            case "attachment" if not record.is_sidechain:
                self._read_attachment(record.attachment)
            case kind if kind not in (*_BOOKKEEPING, "system", "attachment"):
                raise UnknownRecord(kind)

    def _read_attachment(self, attachment: _Attachment) -> None:
        if attachment.type == "max_turns_reached":
            self._saw_ending(Observation("out_of_time", "Claude Code stopped at its limit of turns."))
        elif attachment.type == "budget_usd" and isinstance(attachment.total, int | float):
            self._budget = attachment.total

    def _is_a_copy(self, record: _Line) -> bool:
        """A headless fork does not mark the lines that it copies, but they predate its file."""
        if self._has_own_lines or not record.uuid:
            return False
        predates = bool(self.first_at and self.last_at and self.last_at < self.first_at - _CLOCK_JITTER)
        if predates or record.forked_from:
            self._first_copy, self._copied_until = self._first_copy or record.uuid, self.last_at or 0
            return predates and not record.forked_from
        self._has_own_lines = True
        return False

    def _inherit_total(self) -> None:
        """Notes the parent's total when the fork began, which is the one nearest to the last line copied."""
        first_copy, self._first_copy = self._first_copy, ""
        files = _relatives(self.path, first_copy)
        totals = [each for file in files for each in Tail(_Relative(file)).read_through().totals]
        self.has_unknown_past = not totals
        if totals:
            self.totals.append(
                (-inf, min(totals, key=lambda each: abs((each[0] or 0) - self._copied_until))[1])
            )

    def _is_new(self, record: _Line) -> bool:
        if record.uuid in self._recent_lines:
            return False
        if record.parent_uuid and record.parent_uuid not in reversed(self._recent_lines):
            self._last_of_main = None  # A line is missing, perhaps the one with that reply's text.
        self._recent_lines.append(record.uuid)
        return True

    def _read_assistant(self, record: _Line, body: dict[str, Any]) -> None:
        self._is_asking = self._was_reprompted = False
        if body.get("model") == SYNTHETIC:
            return self._read_notice(record, words_in(body))
        if not text_at(body, "id"):
            raise UnknownRecord("assistant")
        message = self._read_blocks(body, by_subagent=record.is_sidechain)
        # A line of thinking may carry the final stop reason although the text is still to come.
        is_thought = "thinking" in text_at(message.parts[-1] if message.parts else None, "type")
        message.is_whole = message.stop not in ("", "tool_use") and not is_thought
        if message.is_whole and message.stop != "max_tokens" and not record.is_sidechain:
            self._saw_turn_end()
        return None

    def _read_notice(self, record: _Line, text: str) -> None:
        if record.is_sidechain:
            return
        if record.is_api_error_message:
            resets_at = count_at(record.quota_limits, "resetsAt") or None
            self._saw_error(text, is_limit=record.error == "rate_limit", resets_at=resets_at)
        elif not (self.ending and self.ending.sign == "interrupted"):
            self._saw_ending(TORN)

    def _read_user(self, record: _Line, body: dict[str, Any]) -> None:
        calls, text = self._read_results(body), words_in(body)
        for call in calls:
            self._read_outcome(call, record)
        if not record.is_sidechain and self._read_own_note(text):
            self._is_asking, self._was_reprompted = False, record.is_meta
        elif not text or calls or record.is_compact_summary or text.startswith(_LOCAL_COMMANDS):
            return
        elif not record.is_meta:
            self._is_asking = self._was_reprompted = False
            self._saw_prompt(text, to_subagent=record.is_sidechain)
        elif not record.is_sidechain:  # Such as a nudge, by a hook or by Claude Code itself.
            if text.startswith("Stop hook feedback"):
                self._read_stop()
            self._saw_ending(TORN)

    def _read_outcome(self, call: Call, record: _Line) -> None:
        what = text_at(call.args, "command", "description")
        match record.tool_use_result:
            case _ if record.is_denial:
                self._saw_denial(call)
            case _ if call.name in DIALECT.answering_tools and not call.failed:
                self._saw_ending(STRUCTURED)
            case _ToolResult(background_task_id=str(task)):
                self._background[task] = what
            case _ToolResult(is_async=True, agent_id=str(subagent)):
                self._background[subagent] = what
                self._background_subagents.add(subagent)
            case _ if "<status>running" not in str(call.result):  # Asked for its output, or stopped.
                self._background.pop(text_at(call.args, "task_id", "bash_id", "shell_id"), None)

    def _read_system(self, record: _Line) -> None:
        if record.subtype == "compact_boundary":
            self._saw_compaction()
        elif record.subtype in ("turn_duration", "stop_hook_summary"):
            self._read_stop()
        elif record.subtype == "api_error" and field(record.error, "status") == 429:  # It will try again.
            resets_at = count_at(field(record.error, "rateLimits"), "resetsAt") or None
            self._saw_limit(text_at(record.error, "formatted"), resets_at)

    def _read_stop(self) -> None:
        if self._is_asking and self.ending and self.ending.sign != STRUCTURED.sign:
            self._last_of_main = None
            self._saw_blank_if_unanswered()
        self._is_asking = self._was_reprompted = False
        self._saw_turn_end()

    def _read_cost_state(self, record: _Line) -> None:
        """Reads the line written at the exit. Without hooks nothing else tells that a turn is over."""
        last = self._last_of_main
        is_answered = last is not None and last.stop not in ("", "tool_use") and not self._is_asking
        if not self.attended and (is_answered or (self._is_asking and self._was_reprompted)):
            self._read_stop()
        if self.ending and self.ending.sign == TORN.sign and (record.total_cost or 0) >= self._budget:
            self._saw_ending(Observation("over_spend", "Claude Code stopped at its own limit of dollars."))
        if self._first_copy:
            self._inherit_total()
        self._saw_total(record.model_usage, None if record.has_unknown_model_cost else record.total_cost)


class _Relative(ClaudeCodeTranscript):
    """A fork's parent or sibling, which is read only for its own totals."""

    def _inherit_total(self) -> None:
        return


def _relatives(fork: Path, first_line: str) -> Iterator[Path]:
    """The other transcripts of its project that begin with the line that has this id."""
    for path in sorted(fork.parent.glob("*.jsonl")):
        with suppress(OSError), path.open("rb") as file:
            if path != fork and first_line.encode() in file.read(_HEAD_BYTES):
                yield path
