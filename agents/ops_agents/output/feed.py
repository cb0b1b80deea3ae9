"""Sends one stream to the scribe through a pipe, and never waits for it. The keeper imports this."""

import os
import select
import time
from collections import deque
from struct import Struct

FRAME = Struct("=dQI")  # Before each chunk: when it came, the bytes skipped before it, and its length.
_BATCH = 64 * 1024


class Feed:
    """While the scribe is behind, as much waits here as a file of `limit` bytes can hold of both ends."""

    def __init__(self, pipe: int, limit: int) -> None:
        os.set_blocking(pipe, False)
        self.pipe, self._is_open = pipe, True
        self._start_room, self.room = limit // 4, limit - limit // 4
        self._sending = bytearray()  # Frames, of which none is skipped any more.
        self._waiting: deque[tuple[float, bytes]] = deque()
        self._waiting_bytes = self._skipped = 0

    @property
    def wants_all(self) -> bool:
        """Whether it is still at the stream's start."""
        return self._start_room > 0

    @property
    def is_behind(self) -> bool:
        """Whether `send` has more for the pipe, once that is writable."""
        return self._is_open and bool(self._sending or self._waiting)

    def add(self, chunk: bytes, at: float | None = None) -> None:
        """`at` is when it was written, on the monotonic clock, if not just now."""
        if not (self._is_open and chunk):
            return
        was_behind = self.is_behind
        self._waiting.append((at or time.monotonic(), chunk))
        self._waiting_bytes += FRAME.size + len(chunk)
        if self.wants_all:
            self._start_room -= len(chunk)
            self._frame_next()
        while self._waiting and self._waiting_bytes - len(self._waiting[0][1]) > self.room:
            self._skipped += len(self._take()[1])
        if not was_behind:
            self.send()

    def skip(self, count: int) -> None:
        """The stream went on for this many bytes that were not read."""
        self._skipped += count
        while count and self._waiting:
            self._skipped += len(self._take()[1])

    def send(self) -> None:
        while self._waiting and len(self._sending) < _BATCH:
            self._frame_next()
        try:
            if self._is_open:
                del self._sending[: os.write(self.pipe, self._sending)]
        except BlockingIOError:
            return
        except OSError:  # The scribe is gone.
            self.close()

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.is_behind and (left := deadline - time.monotonic()) > 0:
            poll = select.poll()
            poll.register(self.pipe, select.POLLOUT)
            poll.poll(left * 1000)
            self.send()

    def close(self) -> None:
        if self._is_open:
            os.close(self.pipe)
        self._is_open = False

    def _take(self) -> tuple[float, bytes]:
        at, chunk = self._waiting.popleft()
        self._waiting_bytes -= FRAME.size + len(chunk)
        return at, chunk

    def _frame_next(self) -> None:
        at, chunk = self._take()
        self._sending += FRAME.pack(at, self._skipped, len(chunk)) + chunk
        self._skipped = 0
