"""How each CLI names the moments of a session, and how a hook must answer it."""

START = "start"
PROMPT = "prompt"
BEFORE_TOOL = "before_tool"
AFTER_TOOL = "after_tool"
PERMISSION = "permission"
NOTICE = "notice"
COMPACTION = "compaction"
SUBAGENT_END = "subagent_end"
STOP = "stop"  # The agent has answered, and would now wait for a prompt.
FAILURE = "failure"  # The same, after an API error.
END = "end"

TIMEOUT_SECONDS = 3  # The most that Codex allows at the end of a session.


class Dialect:
    name: str
    title: str
    moments: dict[str, str]
    timeout = TIMEOUT_SECONDS
    folder_variable: str  # Moves `folder`, which is otherwise in the user's home.
    folder: str
    settings_file = "settings.json"
    after_attaching = "Sessions that start from now on are watched."

    def inform(self, event: str, text: str) -> dict[str, object]:
        """Gives the model a text. At a stop, that makes it go on."""
        if self.moments[event] == STOP:
            return {"decision": "block", "reason": text}
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def halt(self, event: str, reason: str) -> dict[str, object]:
        return {"continue": False, "stopReason": reason}

    def is_compaction(self, trigger: object) -> bool:
        return True


_COMMON = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "PreToolUse": BEFORE_TOOL,
    "PostToolUse": AFTER_TOOL,
    "PermissionRequest": PERMISSION,
    "PreCompact": COMPACTION,
    "Stop": STOP,
    "SessionEnd": END,
}


def _denial(reason: str) -> dict[str, object]:
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }
    return {"hookSpecificOutput": decision}


class ClaudeCode(Dialect):
    name, title = "claude-code", "Claude Code"
    moments = _COMMON | {"PostToolUseFailure": AFTER_TOOL, "Notification": NOTICE, "StopFailure": FAILURE}
    folder_variable, folder = "CLAUDE_CONFIG_DIR", ".claude"

    def halt(self, event: str, reason: str) -> dict[str, object]:
        return super().halt(event, reason) | (_denial(reason) if event == "PreToolUse" else {})


class Codex(Dialect):
    name, title = "codex", "Codex"
    moments = _COMMON | {"SubagentStop": SUBAGENT_END}
    folder_variable, folder, settings_file = "CODEX_HOME", ".codex", "hooks.json"
    after_attaching = "Codex skips new hooks until you trust them: start it and type /hooks."

    def halt(self, event: str, reason: str) -> dict[str, object]:
        # In mid-turn nothing halts Codex: `continue: false` would let the tool run, or hide its result.
        if event == "PreToolUse":
            return _denial(reason)
        return self.inform(event, reason) if event == "PostToolUse" else super().halt(event, reason)


class Gemini(Dialect):
    name, title = "gemini", "Gemini CLI"
    moments = {
        "SessionStart": START,
        "BeforeAgent": PROMPT,
        "BeforeTool": BEFORE_TOOL,
        "AfterTool": AFTER_TOOL,
        "Notification": NOTICE,
        "PreCompress": COMPACTION,
        "AfterAgent": STOP,
        "SessionEnd": END,
    }
    timeout = TIMEOUT_SECONDS * 1000
    folder_variable, folder, settings_file = "GEMINI_CLI_HOME", "", ".gemini/settings.json"

    def inform(self, event: str, text: str) -> dict[str, object]:
        return {"decision": "deny", "reason": text} if event == "AfterAgent" else super().inform(event, text)

    def is_compaction(self, trigger: object) -> bool:
        return trigger == "manual"  # "auto" fires before every check of the context's size.


DIALECTS = {dialect.name: dialect for dialect in (ClaudeCode(), Codex(), Gemini())}
