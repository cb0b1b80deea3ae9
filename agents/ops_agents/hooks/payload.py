"""What a CLI tells its hook, in the same words for all three. Any field may be missing or malformed."""

from __future__ import annotations

import os
from binascii import crc32

from ops_agents.hooks import dialects
from ops_agents.hooks.quick_json import dumps, loads
from ops_agents.silence import BLANK, empty_cause

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_TEXT = 256 * 1024  # Of a longer one, a note keeps the start and the end.
_TAIL_BYTES = 256 * 1024
_REQUESTS = (
    "permission_prompt",
    "elicitation_dialog",
    "elicitation_url_dialog",
    "agent_needs_input",
    "ToolPermission",
)


class Payload:
    def __init__(self, dialect: dialects.Dialect, fields: dict[str, Any]) -> None:
        self._dialect = dialect
        self._fields = fields
        self.event = self.text("hook_event_name")
        self.moment = dialect.moments.get(self.event, "")
        self.session = self.text("session_id")[:200]
        self.subagent = self.text("agent_id")

    def text(self, *keys: str) -> str:
        """The first of these fields that has a value."""
        value = next((self._fields[key] for key in keys if self._fields.get(key) is not None), "")
        text = value if isinstance(value, str) else dumps(value).decode()
        return text if len(text) <= MAX_TEXT else text[: MAX_TEXT // 2] + text[-MAX_TEXT // 2 :]

    @property
    def reply(self) -> str:
        return self.text("last_assistant_message", "prompt_response")

    @property
    def awaits_background_work(self) -> bool:
        return bool(self._fields.get("background_tasks") or self._fields.get("session_crons"))

    def fingerprint(self) -> str:
        return f"{crc32(dumps(self._fields)):x}"

    def empty_cause(self) -> str:
        """Why the reply at a stop is empty, or "" if it is not."""
        if self._fields.keys() & {"last_assistant_message", "prompt_response"}:
            return empty_cause(self.reply)
        # Claude Code before 2.1.47 never sends the reply, and must not be nudged at every stop.
        try:
            return _empty_cause_in(self.text("transcript_path"))
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return BLANK

    def facts(self) -> dict[str, object]:
        """What the sidecar needs to know of this moment."""
        return {"moment": self.moment, "subagent": self.subagent, **self._particulars()}

    def _particulars(self) -> dict[str, object]:
        tool = {"tool": self.text("tool_name"), "args": self.text("tool_input")}
        kind = self.text("notification_type")
        match self.moment:
            case dialects.START:
                return {"continues": self.text("source") in ("resume", "fork")}
            case dialects.AFTER_TOOL:
                failed = self.event == "PostToolUseFailure"
                return {**tool, "text": self.text("tool_response", "error"), "failed": failed}
            case dialects.PERMISSION:
                return {**tool}
            case dialects.NOTICE if kind in _REQUESTS:
                return {"moment": dialects.PERMISSION, "text": self.text("message")}
            case dialects.NOTICE:
                return {"idle": kind == "idle_prompt"}
            case dialects.COMPACTION:
                return {"compacted": self._dialect.is_compaction(self._fields.get("trigger"))}
            case dialects.SUBAGENT_END:
                return {"subagent_transcript": self.text("agent_transcript_path")}
            case dialects.STOP:
                return {"text": self.reply, "background": self.awaits_background_work}
            case dialects.FAILURE:
                text = self.text("last_assistant_message", "error_details", "error")
                return {"text": text, "rate_limited": self.text("error") == "rate_limit"}
        return {}


def _empty_cause_in(transcript: str) -> str:
    with open(transcript, "rb") as file:  # noqa: PTH123
        file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
        lines = file.read(_TAIL_BYTES).splitlines()
    for line in reversed(lines):
        record = loads(line)
        if record["type"] == "user":
            return "" if b"[Request interrupted by user" in line else BLANK
        if record["type"] == "assistant":
            blocks = record["message"]["content"]
            return empty_cause(
                "".join(block.get("text", "") for block in blocks),
                reasoned=any("thinking" in block["type"] for block in blocks),
                cut_off=record["message"].get("stop_reason") == "max_tokens",
            )
    return BLANK
