"""How Claude Code's hooks speak."""

from __future__ import annotations

from ops_agents.clis.dialect import AFTER_TOOL, FAILURE, NOTICE, Dialect, denial
from ops_agents.replies.empty_replies import BLANK, empty_cause

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


class ClaudeCodeDialect(Dialect):
    name = "claude-code"
    moments = Dialect.moments | {
        "PostToolUseFailure": AFTER_TOOL,
        "Notification": NOTICE,
        "StopFailure": FAILURE,
    }
    headless_words = ("-p", "--print")
    answering_tools = ("StructuredOutput",)

    def halt(self, event: str, reason: str) -> dict[str, object]:
        return super().halt(event, reason) | (denial(reason) if event == "PreToolUse" else {})

    def empty_cause(self, reply: str, payload: dict[str, Any], records: Iterator[dict[str, Any]]) -> str:
        # A blank reply is left out of the payload, but before 2.1.47 so was every other.
        if payload.keys() & {"last_assistant_message", "background_tasks"}:
            return empty_cause(reply)
        try:
            return _empty_cause_in(records)
        except (LookupError, TypeError, AttributeError):
            return BLANK


def _empty_cause_in(records: Iterator[dict[str, Any]]) -> str:
    for record in records:
        if record["type"] == "user":
            return "" if "[Request interrupted by user" in str(record["message"]) else BLANK
        if record["type"] == "assistant":
            blocks = record["message"]["content"]
            return empty_cause(
                "".join(block.get("text", "") for block in blocks),
                reasoned=any("thinking" in block["type"] for block in blocks),
                cut_off=record["message"].get("stop_reason") == "max_tokens",
            )
    return BLANK


DIALECT = ClaudeCodeDialect()
