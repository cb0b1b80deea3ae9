"""Claude Code's hook protocol."""

from ops_agents.clis.dialect import FAILURES_AND_NOTICES, Dialect, LastReply, denial
from ops_agents.replies.empty_replies import BLANK, empty_cause

INTERRUPTION = "[Request interrupted by user"  # Begins the line that Claude Code writes in the user's name.


class ClaudeCodeDialect(Dialect):
    """The default dialect, with events for failures and notices."""

    name = "claude-code"
    moments = Dialect.moments | FAILURES_AND_NOTICES
    headless_words = ("-p", "--print")
    answering_tools = ("StructuredOutput",)

    def halt(self, event: str, reason: str) -> dict[str, object]:
        return super().halt(event, reason) | (denial(reason) if event == "PreToolUse" else {})

    def empty_cause(self, reply: LastReply) -> str:
        # A blank reply is left out of the payload, but before 2.1.47 so was every other.
        if reply.payload.keys() & {"last_assistant_message", "background_tasks"}:
            return empty_cause(reply.text)
        try:
            return _recorded_cause(reply)
        except (LookupError, TypeError, AttributeError):
            return BLANK


def _recorded_cause(reply: LastReply) -> str:
    for record in reply.records:
        if record["type"] == "user":
            return "" if INTERRUPTION in str(record["message"]) else BLANK
        if record["type"] == "assistant":
            blocks = record["message"]["content"]
            return empty_cause(
                "".join(block.get("text", "") for block in blocks),
                reasoned=any("thinking" in block["type"] for block in blocks),
                cut_off=record["message"].get("stop_reason") == "max_tokens",
            )
    return BLANK


DIALECT = ClaudeCodeDialect()
