"""Reads the output of `codex exec`."""

from typing import Any

import msgspec

from ops_agents.clis import readable
from ops_agents.clis.stream import ProseReader
from ops_agents.replies.fields import count_at, field, text_at
from ops_agents.replies.reply import Call
from ops_agents.replies.troubles import names_a_limit
from ops_agents.replies.usage import tokens_including_cache
from ops_bus.events.turns import Usage

_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "collab_tool_call", "web_search")
_COUNTS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


class CodexStream(ProseReader):
    """Reads `--json`, which has an item for each thing said or done."""

    @staticmethod
    def session_in(record: dict[str, Any]) -> str:
        return text_at(record, "thread_id") if record.get("type") == "thread.started" else ""

    @staticmethod
    def readable(record: dict[str, Any]) -> str | None:
        match record:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": text}}:
                return readable.said(text)
            case {"type": "item.completed", "item": {"type": "reasoning", "text": text}}:
                return readable.thought(text)
            case {"type": "item.started" | "item.completed", "item": dict(item)} if (
                item.get("type") in _TOOLS
            ):
                call = _call_in(item)
                asked = readable.called(call.name, call.args)
                if record["type"] == "item.started":
                    return asked
                result = readable.returned(call.result, failed=call.failed)
                return (
                    result if item["type"] == "command_execution" else asked + result
                )  # It may have no start.
            case (
                {"type": "error", "message": message}
                | {"type": "turn.failed", "error": {"message": message}}
                | {"type": "item.completed", "item": {"type": "error", "message": message}}
            ):
                return readable.error(message)
            case {"type": "thread.started" | "turn.started" | "turn.completed"}:
                return ""
        return None

    def _read(self, line: bytes) -> None:
        match record := msgspec.json.decode(line):
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self._saw_words(f"{text}\n")
            case {"type": "item.completed", "item": {"type": "reasoning", "text": str(text)}}:
                self._saw_words(text, is_thought=True)
            case {"type": "item.started" | "item.completed", "item": dict(item)} if (
                item.get("type") in _TOOLS
            ):
                self._read_tool(item, is_finished=record["type"] == "item.completed")
            case {"type": "turn.completed"}:
                self._saw_last_words().usage = self._thread_usage(record.get("usage"))
            case {"type": "turn.failed"}:
                message = text_at(record.get("error"), "message")
                self._saw_error(message, is_limit=names_a_limit(message))
            case {"type": "error", "message": str(message)} if names_a_limit(message):  # It may try again.
                self._saw_limit(message)

    def _read_tool(self, item: dict[str, Any], *, is_finished: bool) -> None:
        id, whole = text_at(item, "id"), _call_in(item)
        call = Call(whole.name, whole.args)
        self._saw_call(id, call)
        if not is_finished:
            self._background[id] = str(call.args)
            return
        self._background.pop(id, None)
        self._saw_result(id, whole.result, failed=whole.failed)
        if item.get("status") == "declined":
            self._saw_denial(call)

    def _thread_usage(self, usage: object) -> Usage:
        """The figures are the thread's running totals. Under one id, only their growth counts."""
        tokens = tokens_including_cache(*(count_at(usage, name) for name in _COUNTS))
        return Usage(tokens=tokens, model=self.model, message=f"{self.session}:thread")


def _call_in(item: dict[str, Any]) -> Call:
    args = field(item, "command", "arguments", "changes", "query", "prompt")
    result = field(item, "aggregated_output", "result", "error", "status")
    return Call(
        text_at(item, "tool", "type"), args, result or "", item.get("status") in ("failed", "declined")
    )
