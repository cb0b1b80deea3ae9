"""What is kept of a command's output: its end for the record, and its lines for a stream's reader."""

import math
import time
from collections.abc import Callable
from threading import Lock

from ops_agents.intake import ending

MAX_LINE_BYTES = 32 * 1024 * 1024  # Codex writes lines of 16 MB. A longer one is passed on, but not read.
KEPT_BYTES = 128 * 1024  # The cause of a failure is sought in so much.
_BULK_BYTES = 1024
_BULK_LAGS = 3.0


class OutputTail:
    """The end of both streams, in the order in which it came."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._errors, self._errors_at = bytearray(), 0.0  # The latest, which follow what is kept.
        self._bulk_at = -math.inf
        self._lock = Lock()
        self._has_grown = False

    def add(self, chunk: bytes, *, is_error: bool = False) -> None:
        """Bulk output is read late, and must not push out the error that was written after it."""
        with self._lock:
            self._has_grown, now = True, time.monotonic()
            if is_error:
                self._errors_at = now
                _extend(self._errors, chunk)
                return
            self._bulk_at = now if len(chunk) >= _BULK_BYTES else self._bulk_at
            if self._errors and now - min(self._bulk_at, self._errors_at) > _BULK_LAGS:
                self._kept = _joined(self._kept, self._errors)
                self._errors.clear()
            _extend(self._kept, chunk)

    def has_grown(self) -> bool:
        """Whether it has been added to since the last call."""
        with self._lock:
            has_grown, self._has_grown = self._has_grown, False
        return has_grown

    def text(self) -> str:
        """Masked. Less than is kept, so that masking sees what stands before the cut."""
        with self._lock:
            raw = _joined(self._kept, self._errors).decode(errors="replace")
        return ending(raw, KEPT_BYTES * 7 // 8).rstrip()


def _joined(kept: bytearray, errors: bytearray) -> bytearray:
    """An error begins a line of its own."""
    return kept + b"\n" + errors if errors and kept and not kept.endswith(b"\n") else kept + errors


def _extend(kept: bytearray, chunk: bytes) -> None:
    kept += chunk[-KEPT_BYTES:]
    del kept[:-KEPT_BYTES]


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
