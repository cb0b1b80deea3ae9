"""The scribe's end of a feed."""

import os
import select
import time
from collections import deque
from typing import NamedTuple

from ops_agents.output.feed import FRAME
from ops_agents.output.lines import Lines

NOT_TO_FOLLOW = 2**31 - 1  # As the offset of a file's reader.
_CHUNK = 64 * 1024
_BULK = 16 * 1024  # A feed that has sent this much at once probably has more.
_REFILLS_WITHIN_MS = 20


class Frame(NamedTuple):
    """A chunk of a stream. The last one is empty."""

    at: float
    skipped: int
    data: bytes


class Inlet:
    """Reads the frames from a `pipe`.

    If the stream goes to a file, the wrapper feeds the pipe, and keeps the offset of the file's `reader` at
    what it has sent. If it is killed, the file is read here from there on, for as long as the keeper lives.
    """

    def __init__(self, keeper: int, pipe: int, reader: int | None = None, writer: int | None = None) -> None:
        self.pipe: int | None = pipe
        self.lines = Lines()
        self.frames: deque[Frame] = deque()
        self._file = None if reader is None or writer is None else (reader, writer)
        self._keeper = keeper
        self._unread = b""
        self._is_busy = False

    def fill(self, most: int) -> None:
        """Takes what has come, if no frame waits. Of a file, no more than the last `most` bytes."""
        while not self.frames and self.pipe is not None and self._is_readable(self.pipe):
            self._read(self.pipe)
        if not self.frames and self.pipe is None:
            self.frames += self._from_file(*self._file, most) if self._file else [_end()]

    def _is_readable(self, pipe: int) -> bool:
        """It waits a moment for a busy feed, whose next frame may be older than another feed's."""
        poll = select.poll()
        poll.register(pipe, select.POLLIN)
        was_busy, self._is_busy = self._is_busy, False
        return bool(poll.poll(_REFILLS_WITHIN_MS if was_busy else 0))

    def _read(self, pipe: int) -> None:
        if not (data := os.read(pipe, _CHUNK)):
            os.close(pipe)
            self.pipe = None
        unread, start = self._unread + data, 0
        while len(unread) - start >= FRAME.size:
            at, skipped, length = FRAME.unpack_from(unread, start)
            if (end := start + FRAME.size + length) > len(unread):
                break
            self.frames.append(Frame(at, skipped, unread[end - length : end]))
            start = end
        self._unread = unread[start:]
        self._is_busy = len(data) >= _BULK or bool(self._unread)

    def _from_file(self, reader: int, writer: int, most: int) -> list[Frame]:
        is_over = os.getppid() != self._keeper
        start, end = (os.lseek(each, 0, os.SEEK_CUR) for each in (reader, writer))
        if start == NOT_TO_FOLLOW:
            return [_end()]
        if (size := os.fstat(reader).st_size) < start:
            start = 0  # It was cut short.
        end = min(end, size)
        skipped = max(end - start - most, 0)
        data = os.pread(reader, max(end - start - skipped, 0), start + skipped)
        os.lseek(reader, max(start, end), os.SEEK_SET)
        if data:
            return [Frame(time.monotonic(), skipped, data)]
        return [_end()] if is_over else []


def _end() -> Frame:
    return Frame(time.monotonic(), 0, b"")
