"""Takes this machine, and the vendors' prompts and tool schemas, out of what a program wrote."""

import json
import platform
import re
import sys

from tests.clis import sandbox
from tests.support.paths import ROOT

NIGHT = "/night"  # Stands for the recording's folder.
LONGEST_TEXT = 700  # Nothing that a script says is longer, so longer text is the vendor's.
_BLANKED = {
    *("tools", "systemPrompt", "shape", "params", "rendered", "addedLines", "base_instructions", "state"),
    *("capabilities", "slash_commands", "plugins", "skills", "llm_request"),
    *("internal_chat_message_metadata_passthrough", "retained_source"),
}
# Records that are alike in every session: the context that a program gives the model, and copies of requests.
_ROUTINE = {
    *("environment", "model", "agent_listing_delta", "skill_listing", "total_tokens_reminder", "date"),
    *("session_context", "remote_session_change", "prompt_snapshot", "atis-latch", "last-prompt"),
    *("api-request", "api-request-route", "api-request-shape", "api-request-blob", "hook_started"),
    *("hook_response", "world_state", "thread_settings_applied", "additional_tools", "developer"),
    *("BeforeModel", "BeforeToolSelection", "PreModelRequest"),
}


class Scrubber:
    def __init__(self, stage, keeps_routine):
        self._dropped = set() if keeps_routine else _ROUTINE
        folder = str(stage.folder)
        self._stand_ins = {
            str(stage.home / stage.program.transcripts): f"{NIGHT}/transcripts",
            folder: NIGHT,
            folder.lstrip("/"): NIGHT.lstrip("/"),
            _as_name(folder): _as_name(NIGHT),
            str(sandbox.FOLDER): "/clis",
            str(ROOT): "/ops-console",
            sys.prefix: "/python",
            platform.release(): "6.0",
        }

    def text(self, text):
        for real, stand_in in self._stand_ins.items():
            text = text.replace(real, stand_in)
        return text

    def file(self, text):
        return "".join(map(self._line, self.text(text).splitlines(keepends=True)))

    def _line(self, line):
        try:
            record = json.loads(line)
        except ValueError:
            return "" if line.startswith("    at ") else line  # A frame of a JavaScript stack.
        if not isinstance(record, dict):
            return line
        if _kinds(record) & self._dropped:
            return ""
        if record.get("type") == "api-request-blob":  # A copy of what was sent to the model.
            record["message"] = {}
        return json.dumps(_blanked(record), ensure_ascii=False, separators=(",", ":")) + "\n"


def _kinds(record):
    inner = record.get("attachment") or record.get("payload") or {}
    return {*map(record.get, ("type", "subtype", "hook_event_name")), *map(inner.get, ("type", "role"))}


def _as_name(path):
    return re.sub(r"[^a-zA-Z0-9]", "-", path)


def _blanked(value, key=""):
    if key in _BLANKED and _is_bulk(key, value):
        return type(value)()
    if isinstance(value, dict):
        return {name: _blanked(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_blanked(each) for each in value]
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        return value[:60] + "…"  # Its start tells a reader what sort of text it was.
    return value


def _is_bulk(key, value):
    is_tool_call = key == "state" and "status" in value  # OpenCode's; Codex's `state` holds instructions.
    return isinstance(value, dict | list) and not is_tool_call
