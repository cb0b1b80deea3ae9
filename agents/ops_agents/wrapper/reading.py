"""What is kept of a command's output: its end for the record, and its lines for a stream's reader."""

import math
import time
from collections.abc import Callable
from threading import Lock

from ops_agents.intake import ending

MAX_LINE_BYTES = 32 * 1024 * 1024  # Codex writes lines of 16 MB. A longer one is passed on, but not read.
TAIL_LINES = 20
KEPT_BYTES = 16 * 1024  # More than is recorded, so that masking sees what stands before the cut.
_TAIL_CHARACTERS = 3000
_BULK_BYTES = 1024
_BULK_LAGS = 3.0


class OutputTail:
    """The end of both streams, in the order in which it came."""

    def __init__(self) -> None:
        self._kept = b""
        self._errors, self._errors_at = b"", 0.0  # The latest, which follow what is kept.
        self._bulk_at = -math.inf
        self._lock = Lock()
        self._has_grown = False

    def add(self, chunk: bytes, *, is_error: bool = False) -> None:
        """Bulk output is read late, and must not push out the error that was written after it."""
        with self._lock:
            self._has_grown, now = True, time.monotonic()
            if is_error:
                self._errors, self._errors_at = (self._errors + chunk[-KEPT_BYTES:])[-KEPT_BYTES:], now
                return
            self._bulk_at = now if len(chunk) >= _BULK_BYTES else self._bulk_at
            if now - min(self._bulk_at, self._errors_at) > _BULK_LAGS:
                self._kept, self._errors = self._kept + self._errors, b""
            self._kept = (self._kept + chunk[-KEPT_BYTES:])[-KEPT_BYTES:]

    def has_grown(self) -> bool:
        """Whether it has been added to since the last call."""
        with self._lock:
            has_grown, self._has_grown = self._has_grown, False
        return has_grown

    def text(self) -> str:
        with self._lock:
            raw = (self._kept + self._errors).decode(errors="replace")
        return "\n".join(ending(raw, _TAIL_CHARACTERS).rstrip().splitlines()[-TAIL_LINES:])


class LineSplitter:
    """Cuts chunks into lines for `reader`, until it returns False."""

    def __init__(self, reader: Callable[[bytes], bool]) -> None:
        self._reader = reader
        self.is_wanted = True
        self._has_a_line = False
        self._partial: bytearray | None = bytearray()  # None: in a line that is too long.

    def add(self, chunk: bytes) -> None:
        """An empty chunk is the end of the stream."""
        if not self.is_wanted:
            return
        *ends, rest = (chunk or b"\n").split(b"\n")
        for end in ends:
            if self._partial is not None and self.is_wanted:
                self.is_wanted = self._reader(bytes(self._partial + end))
            self._partial, self._has_a_line = bytearray(), True
        if self._partial is not None:
            self._partial += rest
            self._partial = self._partial if len(self._partial) <= MAX_LINE_BYTES else None
        elif not self._has_a_line:  # It is no text.
            self.is_wanted = False
