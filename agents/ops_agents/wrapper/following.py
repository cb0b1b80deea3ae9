"""Follows a file that the command writes to itself, and leaves out what others write to it."""

import fcntl
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ops_agents.keeper.relay import CHUNK
from ops_agents.output.inlet import NOT_TO_FOLLOW
from ops_agents.wrapper.reading import KEPT_BYTES

_SEEK_OTHERS_EVERY = 0.5
_OTHERS_LINGER = 1.0  # Whoever has just written may do so again, between two of the command's writes.
# At the start of a line. With its letters first, the pattern is quick to search for.
_OUR_WARNING = re.compile(rb"ops-console: (?<![^\n]ops-console: ).*\n")


class FollowedFile:
    """The regular file that is open as our `streams`. Raises OSError if it cannot be read.

    The command writes through `writer`, if there is one, and else through those streams.
    """

    def __init__(self, streams: Sequence[int]) -> None:
        path = _path_of(streams[0])
        self._reader = os.open(path, os.O_RDONLY)
        self._identity = os.fstat(self._reader)
        self.writer: int | None = None
        self._appends = all(fcntl.fcntl(each, fcntl.F_GETFL) & os.O_APPEND for each in streams)
        if self._appends:
            # Opened anew, its offset moves only with the command's writes. Each still goes to the file's end.
            with suppress(OSError):
                self.writer = os.open(
                    path, fcntl.fcntl(streams[0], fcntl.F_GETFL) & ~os.O_CREAT & ~os.O_TRUNC
                )
        self._writers = streams if self.writer is None else [self.writer]
        self._offset = self._written_to()
        self._position = self._identity.st_size if self._appends else self._offset
        self._is_held_by_others, self._sought_at, self._others_wrote_at = False, -math.inf, -math.inf
        self.is_whole = True  # Until some of the output could not be told from that of others.
        self.likely_own = b""  # All of the burst whose last line is the latest chunk, if others were quiet.
        self.reach = KEPT_BYTES  # How much is read of a burst, unless all is wanted.
        self.skipped = 0  # Bytes before the latest chunk, for the caller to count and reset.
        self.mark_as_kept()

    @property
    def descriptors(self) -> tuple[int, int]:
        """For an `Inlet`."""
        return self._reader, self._writers[0]

    @property
    def name(self) -> str:
        return os.path.realpath(os.fsdecode(_path_of(self._reader)))

    def mark_as_kept(self) -> None:
        """If we are killed, the scribe reads on from what has been read by now."""
        os.lseek(self._reader, self._position if self.is_whole else NOT_TO_FOLLOW, os.SEEK_SET)

    def read(
        self, family: Callable[[], list[psutil.Process]], wants_all: Callable[[], bool]
    ) -> Iterator[bytes]:
        """What the command has written since the last call. An empty chunk is output that is not known."""
        size = os.fstat(self._reader).st_size
        end = self._written_to()
        has_written, self._offset = end != self._offset, end
        if size < self._position or (has_written and end < self._position):
            self._position = 0  # It was cut short, or rewritten.
        start, self._position = self._position, max(end, size) if self._appends else end
        others = max(start, end)
        if self._appends and size > others and _OUR_WARNING.sub(b"", self._between(others, size)):
            self._others_wrote_at = time.monotonic()
        if not has_written:
            return
        if self._is_shared(family):
            self.is_whole = False
            are_quiet = self.writer is not None and time.monotonic() - self._others_wrote_at >= _OTHERS_LINGER
            self.likely_own = self._between(start, end) if are_quiet else b""
            yield _last_line(self._between(start, end)) if self.writer is not None else b""
            return
        while (at := start if wants_all() else max(start, end - self.reach)) < end:
            self.skipped += at - start
            start = at + CHUNK
            if chunk := _OUR_WARNING.sub(b"", os.pread(self._reader, min(CHUNK, end - at), at)):
                yield chunk

    def close(self) -> None:
        os.lseek(self._reader, NOT_TO_FOLLOW, os.SEEK_SET)
        os.close(self._reader)
        if self.writer is not None:
            os.close(self.writer)

    def _written_to(self) -> int:
        return max(os.lseek(each, 0, os.SEEK_CUR) for each in self._writers)

    def _between(self, start: int, end: int) -> bytes:
        """The end of it, if it is long."""
        start = max(start, end - KEPT_BYTES)
        return os.pread(self._reader, end - start, start)

    def _is_shared(self, family: Callable[[], list[psutil.Process]]) -> bool:
        now = time.monotonic()
        if now - self._sought_at > _SEEK_OTHERS_EVERY:
            self._sought_at = now
            self._is_held_by_others = has_other_holders(self._identity, family)
        return self._is_held_by_others or now - self._others_wrote_at < _OTHERS_LINGER


def has_other_holders(file: os.stat_result, family: Callable[[], list[psutil.Process]]) -> bool:
    """Whether it is the output of a process that is neither the command's, nor one that waits for us."""
    holders = {pid for pid in psutil.pids() if _is_output_of(file, pid)} - {os.getpid()}
    with suppress(psutil.Error):
        holders -= {each.pid for each in psutil.Process().parents()}
    if holders:
        holders -= {each.pid for each in family()}
    return any(_is_output_of(file, pid) for pid in holders)  # One of the command's may have exited meanwhile.


def _is_output_of(file: os.stat_result, pid: int) -> bool:
    """Only Linux tells."""
    for stream in (1, 2):
        with suppress(OSError):
            if os.path.samestat(Path(f"/proc/{pid}/fd/{stream}").stat(), file):
                return True
    return False


def _last_line(text: bytes) -> bytes:
    """Of the bytes before the command's offset, only the last are surely its own."""
    return text[text.rstrip().rfind(b"\n") + 1 :]


def _path_of(descriptor: int) -> bytes:
    if sys.platform == "darwin":
        return fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")
    return f"/proc/self/fd/{descriptor}".encode()
