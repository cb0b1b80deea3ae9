"""Gemini CLI's hook protocol."""

from ops_agents.clis import dialect
from ops_agents.clis.dialect import Dialect, LastReply
from ops_agents.replies.empty_replies import empty_cause


class GeminiDialect(Dialect):
    """Has its own names for the events, and its time-out in milliseconds."""

    name = "gemini"
    moments = {
        "SessionStart": dialect.START,
        "BeforeAgent": dialect.PROMPT,
        "BeforeTool": dialect.BEFORE_TOOL,
        "AfterTool": dialect.AFTER_TOOL,
        "Notification": dialect.NOTICE,
        "PreCompress": dialect.COMPACTION,
        "AfterAgent": dialect.STOP,
        "SessionEnd": dialect.END,
    }
    timeout = Dialect.timeout * 1000
    headless_words = ("-p", "--prompt")

    def inform(self, event: str, text: str) -> dict[str, object]:
        return {"decision": "deny", "reason": text} if event == "AfterAgent" else super().inform(event, text)

    def is_compaction(self, trigger: object) -> bool:
        return trigger == "manual"  # "auto" fires before every check of the context's size.

    def empty_cause(self, reply: LastReply) -> str:
        """The payload joins all texts since the prompt. The transcript has the last one alone."""
        last = next((each for each in reply.records if "id" in each), {})
        content = last.get("content")
        if last.get("type") == "gemini" and (isinstance(content, str) or not content):
            return empty_cause(content or "", reasoned=bool(last.get("thoughts")))
        return empty_cause(reply.text)


DIALECT = GeminiDialect()
