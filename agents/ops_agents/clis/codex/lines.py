"""The lines of a Codex rollout, with the fields that are read."""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ops_bus.events.base import Count


class Counts(Struct, frozen=True):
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


class Payload(Struct):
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
decode_payload = msgspec.json.Decoder(Payload).decode
