"""Follows a file that the command writes to itself, and leaves out what others write to it.

If another job opens the file in mid-run, their lines cannot always be told apart. With `>>` we keep the last
line of each burst, and with `>` nothing. macOS shows other writers only with `>>`. A file that is cut short,
as by logrotate, is read again from its start, and what was written just before the cut may be lost.
"""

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
_MARK_BYTES = 256
_HOLE = re.compile(rb"\0\0\0\0+")  # Left by a write at its old offset, after the file was cut short.
# At the start of a line. With its letters first, the pattern is quick to search for.
_OUR_WARNING = re.compile(rb"ops-console: (?<![^\n]ops-console: ).*\n")


class FollowedFile:
    """The regular file that is open as our `streams`. Raises OSError if it cannot be read.

    The command writes through `writer`, if there is one, and else through those streams.
    """

    def __init__(self, streams: Sequence[int]) -> None:
        path = path_of_descriptor(streams[0])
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
        self._size, self._mark = self._identity.st_size, self._before_position()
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
    def had_other_writers(self) -> bool:
        return self._others_wrote_at > -math.inf

    @property
    def name(self) -> str:
        return os.path.realpath(os.fsdecode(path_of_descriptor(self._reader)))

    def mark_as_kept(self) -> None:
        """If we are killed, the scribe reads on from what has been read by now."""
        os.lseek(self._reader, self._position if self.is_whole else NOT_TO_FOLLOW, os.SEEK_SET)

    def read(
        self, family: Callable[[], list[psutil.Process]], wants_all: Callable[[], bool]
    ) -> Iterator[bytes]:
        """What the command has written since the last call. An empty chunk is output that is not known."""
        start, end = self._advance(family)
        if start == end:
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
            chunk = os.pread(self._reader, min(CHUNK, end - at), at)
            if chunk := _OUR_WARNING.sub(b"", _HOLE.sub(b"", chunk)):
                yield chunk

    def close(self) -> None:
        os.lseek(self._reader, NOT_TO_FOLLOW, os.SEEK_SET)
        os.close(self._reader)
        if self.writer is not None:
            os.close(self.writer)

    def _advance(self, family: Callable[[], list[psutil.Process]]) -> tuple[int, int]:
        """Moves to the end of what is new. Returns where the command's part of that starts and ends."""
        size = os.fstat(self._reader).st_size
        offset = self._written_to()
        has_written, self._offset = offset != self._offset, offset
        has_grown, self._size = size > self._size, size
        # Cut short, it may have grown past our place again, and the rest of a line may be half a secret.
        was_cut = self._mark != self._before_position() or (has_written and offset < self._position)
        start = 0 if was_cut else self._position
        end = offset if has_written else start
        # `> /dev/stderr` opens the file anew, cuts it, and does not move the offset.
        may_be_reopened = was_cut or (has_grown and not self._appends)
        if size > end and may_be_reopened and not self._is_held_by_others:
            self._is_held_by_others = has_other_holders(self._identity, family)
            end = end if self._is_held_by_others else size
        self._position = max(end, size) if self._appends else end
        self._mark = self._before_position()
        if self._appends and size > end and _OUR_WARNING.sub(b"", self._between(end, size)):
            self._others_wrote_at = time.monotonic()
        return start, end

    def _before_position(self) -> bytes:
        return self._between(max(self._position - _MARK_BYTES, 0), self._position)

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


def path_of_descriptor(descriptor: int) -> bytes:
    if sys.platform == "darwin":
        return fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0")
    return f"/proc/self/fd/{descriptor}".encode()
