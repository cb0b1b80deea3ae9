"""Reads the output of `claude -p`."""

from typing import Any

import msgspec
from msgspec.structs import replace

from ops_agents.clis import readable
from ops_agents.clis.claude_code.records import STRUCTURED, SYNTHETIC, ClaudeCodeRecords, words_in
from ops_agents.clis.message import INTERRUPTED, Observation
from ops_agents.clis.stream import StreamReader
from ops_agents.replies.fields import count_at, field, list_at, text_at
from ops_agents.replies.reply import Call
from ops_bus.endings import Sign

_OWN_LIMITS: dict[str, Sign] = {"error_max_turns": "out_of_time", "error_max_budget_usd": "over_spend"}


class ClaudeCodeStream(ClaudeCodeRecords, StreamReader):
    """Reads `--output-format stream-json`, or `json`, which is that stream's last record."""

    def _begin(self) -> None:
        self._killed: dict[str, str] = {}
        self._output_tokens: dict[str, int] = {}  # As each message of the main thread has it, this turn.

    @staticmethod
    def session_in(record: dict[str, Any]) -> str:
        is_init = (record.get("type"), record.get("subtype")) == ("system", "init")
        is_result = record.get("type") == "result" and "is_error" in record
        return text_at(record, "session_id") if is_init or is_result else ""

    @staticmethod
    def readable(record: dict[str, Any]) -> str | None:
        match record:
            case {"type": "assistant" | "user", "message": {"content": content}}:
                return "".join(map(_readable_block, content if isinstance(content, list) else [content]))
            case {"type": "result", "is_error": is_error}:
                words = text_at(record, "result") or "; ".join(map(str, list_at(record, "errors")))
                return readable.said(words or field(record, "subtype") if is_error else words)
            case {"type": "system", "subtype": "api_retry"}:
                return readable.error(f"{record.get('error_status')} {record.get('error')}; trying again")
            case {"type": "system" | "stream_event" | "rate_limit_event" | "tool_progress", "session_id": _}:
                return readable.said(field(record, "message", "content"))
        return None

    def _read(self, line: bytes) -> None:
        record = msgspec.json.decode(line, type=dict)
        by_subagent = bool(record.get("parent_tool_use_id"))
        match record:
            case {"type": "assistant", "message": dict(body)}:
                self._read_assistant(record, body, by_subagent=by_subagent)
            case {"type": "user", "message": dict(body)}:
                if not self._read_results(body) and not by_subagent:
                    self._read_own_note(words_in(body))
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as info}:
                self._saw_limit("The usage limit is reached.", count_at(info, "resetsAt") or None)
            case {"subtype": "api_retry"} if record.get("error_status") == 429:
                self._saw_limit("The API is limiting its rate; the CLI is retrying.")
            case {"type": "system", "subtype": "compact_boundary"}:
                self._saw_compaction()
            case {"type": "system", "subtype": "background_tasks_changed", "tasks": list(tasks)}:
                self._read_tasks(tasks)
            case {"subtype": "task_updated", "task_id": str(id), "patch": {"status": "killed"}}:
                self._read_kill(id)
            case {"type": "result"}:
                self._read_result(record)

    def _read_tasks(self, tasks: list[Any]) -> None:
        running = {text_at(each, "task_id"): text_at(each, "description") for each in tasks}
        self._background = running | self._killed
        subagents = (each for each in tasks if "agent" in text_at(each, "task_type"))
        self._background_subagents = {text_at(each, "task_id") for each in subagents}

    def _read_kill(self, task: str) -> None:
        """A kill that the model did not ask for is the program's, on its way out."""
        if task in self._background and not (self._last_of_main and self._last_of_main.calls):
            self._killed[task] = self._background[task]

    def _read_assistant(self, record: dict[str, Any], body: dict[str, Any], *, by_subagent: bool) -> None:
        if record.get("error") == "rate_limit":
            self._saw_limit(words_in(body))
        elif not record.get("error") and body.get("model") != SYNTHETIC:
            message = self._read_blocks(body, by_subagent=by_subagent)
            if message.usage and not by_subagent:
                self._output_tokens[message.id] = message.usage.tokens.output

    def _read_result(self, result: dict[str, Any]) -> None:
        self._settle_output_tokens(count_at(result.get("usage"), "output_tokens"))
        self._saw_total(result.get("modelUsage"), result.get("total_cost_usd"))
        for denial in list_at(result, "permission_denials"):
            self._read_denial(Call(text_at(denial, "tool_name"), field(denial, "tool_input")))
        subtype, why = text_at(result, "subtype"), text_at(result, "terminal_reason")
        if subtype in _OWN_LIMITS:
            sentence = f"Claude Code stopped at a limit of its own ({subtype})."
            self._saw_ending(Observation(_OWN_LIMITS[subtype], sentence))
        elif why.startswith("aborted"):
            self._saw_ending(INTERRUPTED)
        elif result.get("is_error") or subtype.startswith("error"):
            errors = text_at(result, "result") or "; ".join(map(str, list_at(result, "errors"))) or subtype
            status, is_held_back = result.get("api_error_status"), self.limit and self.limit.resets_at
            self._saw_error(errors, is_limit=status == 429 if status else bool(is_held_back))
        elif why not in ("", "completed"):
            self._saw_ending(Observation("failed", f"Claude Code was halted ({why})."))
        elif result.get("structured_output") is not None:
            self._saw_ending(STRUCTURED)
        else:
            self._read_last_words(text_at(result, "result"), text_at(result, "stop_reason"))

    def _read_denial(self, denied: Call) -> None:
        """The result's list of denials keeps a call that was allowed later, so that one is left out."""
        calls = (call for message in self.open_messages for call in message.calls.values())
        if not any(call[:2] == denied[:2] and call.result is not None and not call.failed for call in calls):
            self._saw_denial(denied)

    def _read_last_words(self, text: str, stop: str) -> None:
        if self.last_reply or (self._last_of_main and self._last_of_main.is_whole):
            self._last_of_main = None  # That was an earlier turn's, or the blank one before a re-prompt.
        self._saw_blank_if_unanswered()
        assert self._last_of_main
        self._last_of_main.parts = self._last_of_main.parts or [{"type": "text", "text": text}]
        self._last_of_main.stop = self._last_of_main.stop or stop
        self._saw_turn_end()

    def _settle_output_tokens(self, total: int) -> None:
        """A message's line holds only a placeholder for its output. The last is given what is missing."""
        told, self._output_tokens = self._output_tokens, {}
        last = next((each for each in reversed(self.open_messages) if each.id in told), None)
        if last and last.usage and (missing := total - sum(told.values())) > 0:
            tokens = replace(last.usage.tokens, output=last.usage.tokens.output + missing)
            last.usage = replace(last.usage, tokens=tokens)


def _readable_block(block: object) -> str:
    match block:
        case {"type": "tool_use", "name": name, "input": args}:
            return readable.called(name, args)
        case {"type": "tool_result"}:
            return readable.returned(field(block, "content"), failed=bool(field(block, "is_error")))
        case {"type": "thinking", "thinking": text}:
            return readable.thought(text)
    return readable.said(block)
