"""The contract of a CLI's hooks: its names for the moments of a session, and the answers that it takes.

The hook imports this module and each CLI's `hooks.py`, so they import nothing slow.
"""

from __future__ import annotations

import sys

from ops_agents.replies.empty_replies import empty_cause

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

START = "start"
PROMPT = "prompt"
BEFORE_TOOL = "before_tool"
AFTER_TOOL = "after_tool"
PERMISSION = "permission"
NOTICE = "notice"
WAIT_OVER = "wait_over"  # A request was answered, or a limit has lifted.
COMPACTION = "compaction"
STOP = "stop"  # The agent has answered, and would now wait for a prompt.
FAILURE = "failure"  # The same, after an API error.
END = "end"
TAKEN_OVER = "taken_over"  # Only in notes: a session that was attached goes on under a wrapper.

# Events of Claude Code's that not every CLI has copied.
FAILURES_AND_NOTICES = {"PostToolUseFailure": AFTER_TOOL, "Notification": NOTICE, "StopFailure": FAILURE}

TIMEOUT_SECONDS = 3  # The most that Codex allows at the end of a session.


class LastReply:
    """What a hook can see of the reply with which the agent stopped."""

    def __init__(self, text: str, payload: dict[str, Any], records: Iterator[dict[str, Any]]) -> None:
        self.text = text  # As the payload shows it.
        self.payload = payload
        self.records = records  # Those at the transcript's end, the last first. They are read on demand.


class Dialect:
    """The hook protocol of one CLI. The defaults are Claude Code's, which the others have copied."""

    name: str  # The CLI's.
    moments = {  # The events to hook.
        "SessionStart": START,
        "UserPromptSubmit": PROMPT,
        "PreToolUse": BEFORE_TOOL,
        "PostToolUse": AFTER_TOOL,
        "PermissionRequest": PERMISSION,
        "PreCompact": COMPACTION,
        "Stop": STOP,
        "SessionEnd": END,
    }
    timeout = TIMEOUT_SECONDS  # In the unit of its settings file.
    headless_words: tuple[str, ...] = ()  # On its command line, any of these means that nobody attends it.
    answering_tools: tuple[str, ...] = ()  # A call of one is the answer, so no text need follow.
    halts_at_a_tool = True  # If no answer can halt it there, a headless session is interrupted.

    def inform(self, event: str, text: str) -> dict[str, object]:
        """Returns the answer that gives the model a text. At a stop, that makes it go on."""
        if self.moments[event] == STOP:
            return {"decision": "block", "reason": text}
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def halt(self, event: str, reason: str) -> dict[str, object]:
        """Returns the answer that ends the turn."""
        return {"continue": False, "stopReason": reason}

    def transcript(self, session: str, named: str) -> str:
        """Returns where the session is recorded. `named` is what the payload says."""
        return named

    def is_compaction(self, trigger: object) -> bool:
        """Returns whether a compaction event with this `trigger` field really compacts."""
        return True

    def empty_cause(self, reply: LastReply) -> str:
        """Returns why the reply is empty, or "" if it is not."""
        return empty_cause(reply.text)


def dialect_of(cli: str) -> Dialect:
    module = f"ops_agents.clis.{cli.replace('-', '_')}.hooks"
    __import__(module)  # importlib would take longer than the module.
    dialect: Dialect = sys.modules[module].DIALECT
    return dialect


def denial(reason: str) -> dict[str, object]:
    """The answer that keeps a tool from running."""
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }
    return {"hookSpecificOutput": decision}
