"""What Gemini CLI says of tool calls, in its stream and its transcript alike."""

import re

from ops_agents.clis.message import Observation

LOOPED = Observation("looped", "Gemini CLI's own guard against loops stopped it.")

_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
# A headless session hides the tools that would need approval, so a call of one finds nothing.
_DENIAL = re.compile(
    r'Tool "(run_shell_command|write_file|replace|web_fetch)" not found'
    r"|.{0,80}(denied by policy|requires user confirmation)"
)


def has_failed(status: str, result: str) -> bool:
    """A command that exits with an error counts as a success of the tool."""
    return status == "error" or bool(_EXIT_CODE.search(result[-300:]))


def is_denied(status: str, result: str) -> bool:
    return status == "error" and bool(_DENIAL.match(result))
