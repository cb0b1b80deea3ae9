"""The lines of a Codex rollout, and what Codex says of a call in its output."""

import re
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ops_bus.events.base import Count


class Counts(Struct, frozen=True):
    """Tokens, as Codex counts them."""

    input_tokens: Count = 0  # With the cache.
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class _RunningCounts(Struct):
    total_token_usage: Counts = Counts()
    last_token_usage: Counts = Counts()


class _Error(Struct):
    message: str = ""
    codex_error_info: Any = None


class _Window(Struct):
    used_percent: float = 0
    resets_at: Any = None  # Seconds since 1970; a few versions wrote a date.


class _Limits(Struct):
    primary: _Window | None = None
    secondary: _Window | None = None

    @property
    def resets_at(self) -> float | None:
        full = [
            each.resets_at for each in (self.primary, self.secondary) if each and each.used_percent >= 100
        ]
        return max((at for at in full if isinstance(at, int | float) and 0 < at < 1e10), default=None)


class LinePayload(Struct):
    """The fields that we read, of every kind of payload."""

    type: str = ""
    id: str | None = None
    session_id: str | None = None
    cwd: str = ""
    source: Any = None
    forked_from_id: str | None = None
    model: str = ""
    turn_id: str | None = None
    role: str = ""
    content: Any = None
    call_id: str | None = None
    name: str = ""
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    error: _Error | str | None = None
    item: Any = None
    rate_limits: _Limits | None = None
    info: _RunningCounts | None = None
    response_id: str = ""
    usage: Counts | None = None


class _Line(Struct):
    type: str = ""
    record_type: str = ""
    timestamp: datetime | None = None
    payload: Raw = Raw()  # The oldest files have none: the line is the payload.


decode_line = msgspec.json.Decoder(_Line).decode
decode_payload = msgspec.json.Decoder(LinePayload).decode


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


def outcome_of(output: str) -> tuple[bool, bool, str]:
    """Whether a call failed, whether it was denied, and the id of its command if that still runs.

    Only Codex's own words in the output count, and not the command's.
    """
    head = output[:400] if output.startswith("Script ") else output[:400].partition("Output:")[0]
    status, process = _number(_EXITED, head), _number(_RUNNING, head)
    is_denied = not (status or process) and bool(_DENIAL.search(head))
    failed = is_denied or status not in ("", "0") or output.startswith("Script failed")
    return failed, is_denied, process


def without_chunk_ids(output: str) -> str:
    """Removes the random ids: one with no digit would pass for a word that makes the result new."""
    return _CHUNK.sub(r"\1", output)


def threads_in(output: str) -> list[str]:
    """The subagents that a call of `spawn_agent` started."""
    return _THREAD.findall(output)


def _number(pattern: re.Pattern[str], text: str) -> str:
    found = pattern.search(text)
    return found[1] or found[2] if found else ""
