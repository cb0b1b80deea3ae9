"""The reviewer's four tools."""

from pathlib import Path
from typing import Any

import msgspec

from ops_agents.atomic import write_atomically
from ops_agents.clis.confinement import VERDICT_TOOL
from ops_agents.intake import excerpt
from ops_agents.jobs.reviewer import checks, reading
from ops_agents.jobs.reviewer.assignment import (
    ASSIGNMENT_FILE,
    VERDICT_FILE,
    Assignment,
    Refusal,
    Verdict,
    decisions_for,
)

_LONGEST_RESULT = reading.PAGE + 1000
_LOOKED_FILE = "looked"  # A file, since a session that is resumed starts a new server.


class ReviewTools:
    """Describes the tools, and carries out their calls. `shared` is the sidecar's folder for this start."""

    def __init__(self, shared: Path) -> None:
        self._shared = shared
        self._assignment = msgspec.json.decode((shared / ASSIGNMENT_FILE).read_bytes(), type=Assignment)
        self._decisions = decisions_for(self._assignment.wants)

    def described(self) -> list[dict[str, Any]]:
        text, path = {"type": "string"}, {"type": "string", "description": "Relative to the folder"}
        line = {"type": "integer", "description": "The first line to show"}
        decision = {"type": "string", "enum": list(self._decisions)}
        return [
            _tool("read", "Read a file, or list a folder.", {"path": path}, line=line),
            _tool("search", "Find the lines that hold a text, in any case.", {"text": text}, path=path),
            _tool("run_check", f"Run a check. {checks.RULES}", {"command": text}),
            _tool(VERDICT_TOOL, "Give your decision, once.", {"decision": decision, "text": text}),
        ]

    def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The text for the model, with secrets masked, and whether it is an error."""
        try:
            if name == VERDICT_TOOL:
                return self._give(msgspec.convert(arguments, Verdict)), False
            seen = self._look(name, {key: value for key, value in arguments.items() if value is not None})
            (self._shared / _LOOKED_FILE).touch()
        except (Refusal, OSError, ValueError, msgspec.ValidationError) as error:
            return excerpt(f"Error: {error}", _LONGEST_RESULT), True
        return excerpt(seen, _LONGEST_RESULT), False

    def _look(self, name: str, arguments: dict[str, Any]) -> str:
        match name, {"path": ".", "line": 1} | arguments:
            case "read", {"path": str(path), "line": int() | float() | str() as line}:
                return reading.read(self._assignment, path, int(line))
            case "search", {"path": str(path), "text": str(text)}:
                return reading.search(self._assignment, path, text)
            case "run_check", {"command": str(command)}:
                return checks.run_check(self._assignment, command)
        raise Refusal(f"there is no tool {name} with those arguments")

    def _give(self, verdict: Verdict) -> str:
        if verdict.decision not in self._decisions:
            raise Refusal(f"the decision must be one of {', '.join(self._decisions)}")
        if not verdict.text.strip():
            raise Refusal("the text is blank")
        if verdict.decision == "pass" and not (self._shared / _LOOKED_FILE).exists():
            raise Refusal("you have checked nothing yet. Read or run something first, or abstain")
        write_atomically(self._shared / VERDICT_FILE, msgspec.json.encode(verdict))
        return "Your verdict is noted. End with one sentence that says what you decided."


def _tool(name: str, description: str, required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    schema = {"type": "object", "properties": required | optional, "required": list(required)}
    # Unattended, Codex refuses a tool that says that it may do more.
    hints = {"destructiveHint": False, "openWorldHint": False}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}
