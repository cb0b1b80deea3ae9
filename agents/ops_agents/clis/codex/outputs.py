"""What Codex says, in the output of a tool, of how the call went."""

import re
from typing import NamedTuple

# What Codex itself writes of a command: above its output, or as JSON when a script of the model's ran it.
_EXITED = re.compile(
    r'^(?:Process exited with code|Exit code:) (-?\d+)|^{"chunk_id":[^{]*?"exit_code":(-?\d+)', re.M
)
_RUNNING = re.compile(r'^Process running with session ID (\d+)|^{"chunk_id":[^{]*?"session_id":(\d+)', re.M)
_DENIAL = re.compile(
    r"^\w+ failed: .{0,40}Rejected\(|^.{0,80}(rejected by user|approval is unavailable|; reject command)",
    re.M,
)
_CHUNK = re.compile(r'^(Chunk ID: |{"chunk_id":")\w+', re.M)
_THREAD = re.compile(r'"agent_id": ?"([\w-]+)"')


class Outcome(NamedTuple):
    failed: bool
    is_denied: bool
    process: str  # The id of a command that is still running.


def outcome_of(output: str) -> Outcome:
    """Only Codex's own words are read, and not the command's."""
    head = output[:400] if output.startswith("Script ") else output[:400].partition("Output:")[0]
    status, process = _number(_EXITED, head), _number(_RUNNING, head)
    is_denied = not (status or process) and bool(_DENIAL.search(head))
    return Outcome(
        is_denied or status not in ("", "0") or output.startswith("Script failed"), is_denied, process
    )


def without_chunk_ids(output: str) -> str:
    """They are random, and one with no digit would pass for a word that makes the result new."""
    return _CHUNK.sub(r"\1", output)


def threads_in(output: str) -> list[str]:
    """The subagents that a call of `spawn_agent` started."""
    return _THREAD.findall(output)


def _number(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text)
    return found[1] or found[2] if found else ""
