"""Codex's hook protocol."""

from ops_agents.clis.dialect import Dialect, denial


class CodexDialect(Dialect):
    """The default dialect, but no answer can halt Codex at a tool."""

    name = "codex"
    headless_words = ("exec", "e")
    halts_at_a_tool = False

    def halt(self, event: str, reason: str) -> dict[str, object]:
        # At a tool, `continue: false` would let the tool run, or hide its result.
        if event == "PreToolUse":
            return denial(reason)
        return self.inform(event, reason) if event == "PostToolUse" else super().halt(event, reason)


DIALECT = CodexDialect()
