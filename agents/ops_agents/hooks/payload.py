"""Reads what a CLI sends its hook."""

from __future__ import annotations

import os
from binascii import crc32

from ops_agents.clis import dialect as moments
from ops_agents.clis.dialect import Dialect, LastReply
from ops_agents.hooks.quick_json import dumps, loads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MAX_TEXT = 256 * 1024  # Of a longer one, a note keeps the start and the end.
_TAIL_BYTES = 256 * 1024
_BY_A_PERSON = ("prompt_input_exit", "clear", "logout", "resume")  # Reasons for which a session ends.
_REQUESTS = (
    "permission_prompt",
    "elicitation_dialog",
    "elicitation_url_dialog",
    "agent_needs_input",
    "ToolPermission",
)


class HookPayload:
    """One event, in the same words for all CLIs. Any field may be missing or malformed."""

    def __init__(self, dialect: Dialect, fields: dict[str, Any]) -> None:
        self._dialect = dialect
        self._fields = fields
        self.event = self.text("hook_event_name")
        self.moment = dialect.moments.get(self.event, "")
        self.session = self.text("session_id")[:200]
        self.subagent = self.text("agent_id")
        self.empty_cause = ""
        if self.moment == moments.STOP:
            records = _last_records(fields.get("transcript_path"))
            self.empty_cause = dialect.empty_cause(LastReply(self.reply, fields, records))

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

    @property
    def is_answer_by_tool(self) -> bool:
        return self.text("tool_name") in self._dialect.answering_tools and self.event == "PostToolUse"

    def fingerprint(self) -> str:
        return f"{crc32(dumps(self._fields)):x}"

    def facts(self) -> dict[str, object]:
        """The fields of the hook's note that come from the CLI."""
        return {"moment": self.moment, "subagent": self.subagent, **self._details()}

    def _details(self) -> dict[str, object]:
        tool = {"tool": self.text("tool_name"), "args": self.text("tool_input")}
        kind = self.text("notification_type")
        match self.moment:
            case moments.START:
                return {"continues": self.text("source") in ("resume", "fork")}
            case moments.AFTER_TOOL:
                failed = self.event == "PostToolUseFailure"
                return {**tool, "text": self.text("tool_response", "error"), "failed": failed}
            case moments.PERMISSION:
                return {**tool}
            case moments.NOTICE if kind in _REQUESTS:
                return {"moment": moments.PERMISSION, "text": self.text("message")}
            case moments.NOTICE:
                return {"idle": kind == "idle_prompt"}
            case moments.COMPACTION:
                return {"compacted": self._dialect.is_compaction(self._fields.get("trigger"))}
            case moments.STOP:
                return {"text": self.reply, "background": self.awaits_background_work}
            case moments.FAILURE:
                text = self.text("last_assistant_message", "error_details", "error")
                return {"text": text, "rate_limited": self.text("error") == "rate_limit"}
            case moments.END if self.text("reason") in _BY_A_PERSON:
                return {"attended": True}
        return {}


def _last_records(transcript: object) -> Iterator[dict[str, Any]]:
    """The records at the end of a transcript, the last first, as far as they can be read."""
    try:
        with open(str(transcript), "rb") as file:  # noqa: PTH123
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL_BYTES))
            lines = file.read(_TAIL_BYTES).splitlines()
        yield from (record for record in map(loads, reversed(lines)) if isinstance(record, dict))
    except (OSError, ValueError, RecursionError):
        return
