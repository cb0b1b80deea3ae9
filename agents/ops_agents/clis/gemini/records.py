"""What Gemini CLI's stream and transcript share: its words for what became of a tool call."""

import re

from ops_agents.clis.message import Observation
from ops_agents.clis.reader import Reader
from ops_agents.replies.fields import text_at

LOOPED = Observation("looped", "Gemini CLI's own guard against loops stopped it.")

_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_BACKGROUNDED = re.compile(r"^Command (moved to|is running in) background", re.MULTILINE)
# A headless session hides the tools that would need approval, so a call of one finds nothing.
_DENIAL = re.compile(
    r'Tool "(run_shell_command|write_file|replace|web_fetch)" not found'
    r"|.{0,80}(denied by policy|requires user confirmation)"
)


class GeminiRecords(Reader):
    """Reads the results of calls, for both of Gemini CLI's readers."""

    cli = "gemini"

    def _read_outcome(self, id: str, status: str, result: str) -> None:
        """A command that exits with an error still has the status "success"."""
        failed = status == "error" or bool(_EXIT_CODE.search(result[-300:]))
        if not (call := self._saw_result(id, result, failed=failed)):
            return
        if status == "error" and _DENIAL.match(result):
            self._saw_denial(call)
        # No record says that a background command has ended, so only one that nothing followed counts.
        is_backgrounded = _BACKGROUNDED.search(result[:100])
        self._background = {id: text_at(call.args, "command")} if is_backgrounded else {}
