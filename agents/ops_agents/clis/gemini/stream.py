"""Reads the output of a headless `gemini`."""

from typing import Any

import msgspec

from ops_agents.clis import readable
from ops_agents.clis.gemini.records import LOOPED, GeminiRecords
from ops_agents.clis.message import Observation
from ops_agents.clis.stream import ProseReader
from ops_agents.replies.fields import count_at, field, text_at
from ops_agents.replies.reply import Call
from ops_agents.replies.troubles import names_a_limit
from ops_agents.replies.usage import tokens_including_cache

_GAVE_UP = ("The model returned", "Invalid stream")  # After retrying a reply that had no text.


class GeminiStream(GeminiRecords, ProseReader):
    """Reads `--output-format stream-json` or `json`."""

    def _begin(self) -> None:
        super()._begin()
        self._last_error = ""  # The result itself says only that there was an error.

    @staticmethod
    def session_in(record: dict[str, Any]) -> str:
        is_init = record.get("type") == "init" and "model" in record
        is_whole_output = "type" not in record and isinstance(field(record.get("stats"), "models"), dict)
        return text_at(record, "session_id") if is_init or is_whole_output else ""

    @staticmethod
    def readable(record: dict[str, Any]) -> str | None:
        error = text_at(record.get("error"), "message")
        match record:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                return readable.Fragment(text)
            case {"type": "tool_use", "tool_name": name}:
                return readable.called(name, record.get("parameters"))
            case {"type": "tool_result", "status": status}:
                return readable.returned(error or record.get("output"), failed=status != "success")
            case {"type": "error", "message": message}:
                return readable.error(message)
            case {"type": "init" | "message" | "result", "timestamp": _}:
                return error and readable.error(error)
        return None

    def _read(self, line: bytes) -> None:
        match record := msgspec.json.decode(line, type=dict):
            case {"type": "init"}:
                self.model, self._last_error = text_at(record, "model"), ""
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self._saw_words(text)
            case {"type": "tool_use"}:
                call = Call(text_at(record, "tool_name"), record.get("parameters"))
                self._saw_call(text_at(record, "tool_id"), call)
            case {"type": "tool_result"}:
                result = text_at(record.get("error"), "message") or text_at(record, "output")
                self._read_outcome(text_at(record, "tool_id"), text_at(record, "status"), result)
            case {"type": "error", "message": str(message)}:
                self._last_error = message
                if names_a_limit(message):
                    self._saw_limit(message)
            case {"type": "result"}:
                self._read_result(record, has_failed=record.get("status") == "error")
            case {"stats": dict()}:
                self._saw_words(text_at(record, "response"))
                self._last_error = " ".join(map(str, record.get("warnings") or ()))
                self._read_result(record, has_failed="error" in record)

    def _read_result(self, record: dict[str, Any], *, has_failed: bool) -> None:
        message = text_at(record.get("error"), "message") or self._last_error
        if "Loop detected" in message:
            self._saw_ending(LOOPED)
        elif message.startswith("Maximum session turns"):
            self._saw_ending(Observation("out_of_time", "Gemini CLI stopped at its limit of turns."))
        elif has_failed and not message.startswith(_GAVE_UP):
            self._saw_error(message or "no details", is_limit=names_a_limit(message))
        else:
            if has_failed and "reasoning" in message:
                self._saw_words("", is_thought=True)
            self._saw_last_words()
        self._read_stats(record.get("stats"))

    def _read_stats(self, stats: object) -> None:
        """They include the router, summaries and retried replies, which the transcript lacks."""
        models = field(stats, "models")
        for model, each in (models if isinstance(models, dict) and models else {self.model: stats}).items():
            counts = field(each, "tokens") or each
            prompt = count_at(counts, "input_tokens", "prompt")
            # Thoughts are billed as output, but show only in the total.
            output = max(
                count_at(counts, "output_tokens"), count_at(counts, "total_tokens", "total") - prompt
            )
            self.stated[model] = tokens_including_cache(prompt, output, count_at(counts, "cached"))
