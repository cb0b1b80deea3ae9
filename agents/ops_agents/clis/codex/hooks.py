"""How Codex's hooks speak."""

from ops_agents.clis.dialect import BEFORE_REQUEST, Dialect, denial


class CodexDialect(Dialect):
    name = "codex"
    moments = Dialect.moments | {"PreModelRequest": BEFORE_REQUEST}
    headless_words = ("exec",)

    def halt(self, event: str, reason: str) -> dict[str, object]:
        # At a tool nothing halts Codex: `continue: false` would let the tool run, or hide its result.
        if event == "PreToolUse":
            return denial(reason)
        return self.inform(event, reason) if event == "PostToolUse" else super().halt(event, reason)


DIALECT = CodexDialect()
