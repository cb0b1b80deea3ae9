"""Appending events to outbox files, and keeping count of what the bus has stored."""

import os
import threading
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from ops_bus.home import Home
from ops_bus.outbox.folder import KEEP_SHIPPED, FileName, OutboxFolder
from ops_bus.outbox.frames import frame
from ops_bus.subjects import Sender, checked_name
from ops_bus.warning import warn_once

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_MEMORY_BYTES = 32 * 1024 * 1024


class Receipt(NamedTuple):
    """An event's id: its outbox file, and its place there."""

    source: str
    place: int


DROPPED = Receipt("", 0)


class _Segment:
    """An outbox file or, without a descriptor, its stand-in in memory."""

    def __init__(self, sender: Sender) -> None:
        self.name = FileName(time.time_ns(), sender, os.urandom(8).hex())
        self.descriptor: int | None = None
        self.memory = bytearray()
        self.events = self.size = self.shipped = 0

    def append(self, body: bytes) -> Receipt:
        # Place and room are taken before the write, in case a signal handler publishes meanwhile.
        place, self.events = self.events, self.events + 1
        data = frame(place, body)
        offset, self.size = self.size, self.size + len(data)
        if self.descriptor is None:
            self.memory += data
        elif os.pwrite(self.descriptor, data, offset) < len(data):
            raise OSError("no space is left on its disk")
        return Receipt(self.name.source, place)

    def unshipped(self) -> bytes:
        if self.descriptor is None:
            return bytes(self.memory[self.shipped :])
        return os.pread(self.descriptor, self.size - self.shipped, self.shipped)


class Outbox:
    """One sender's events in one process, from `append` until the bus has them.

    Any thread may append; one at a time may ship. Disk trouble is a warning, never an exception.
    """

    def __init__(self, home: Home, sender: Sender) -> None:
        checked_name(sender.name)
        self.sender = sender
        self.at_risk = False  # Whether any event found no place on disk.
        self._folder = OutboxFolder(home)
        self._lock = threading.RLock()
        self._segments: deque[_Segment] = deque()
        self._current: _Segment | None = None
        self._retired_bytes = 0

    def append(self, body: bytes) -> Receipt:
        with self._lock:
            try:
                if self._current is None or self._current.size >= MAX_FILE_BYTES:
                    return self._begin(on_disk=True).append(body)
                return self._current.append(body)
            except OSError as error:
                return self._append_in_memory(body, error)

    @property
    def appended_bytes(self) -> int:
        with self._lock:
            return self._retired_bytes + sum(segment.size for segment in self._segments)

    @property
    def shipped_bytes(self) -> int:
        with self._lock:
            return self._retired_bytes + sum(segment.shipped for segment in self._segments)

    def oldest_unshipped(self) -> tuple[str, bytes, int] | None:
        """A source, its frames that the bus lacks, and the offset to `confirm` once it has them."""
        with self._lock:
            self._retire_finished()
            oldest = self._segments[0] if self._segments else None
            if oldest is None or oldest.shipped == oldest.size:
                return None
            return oldest.name.source, oldest.unshipped(), oldest.size

    def confirm(self, offset: int) -> None:
        with self._lock:
            if self._segments:
                self._segments[0].shipped = offset

    def close(self) -> None:
        """Leave whatever is unshipped to the sidecar."""
        with self._lock:
            self._current = None
            self._retire_finished()
            self.abandon()

    def abandon(self) -> None:
        """Let go of the files without touching them, as a forked child must."""
        while self._segments:
            if (descriptor := self._segments.pop().descriptor) is not None:
                os.close(descriptor)

    def _begin(self, *, on_disk: bool) -> _Segment:
        segment = _Segment(self.sender)
        if on_disk:
            segment.descriptor = self._folder.create(segment.name)
        self._segments.append(segment)
        self._current = segment
        return segment

    def _append_in_memory(self, body: bytes, error: OSError) -> Receipt:
        self.at_risk = True
        path = self._folder.path
        warn_once(f"unwritable {path}", f"cannot write to {path} ({error}); events wait in memory instead")
        if sum(len(segment.memory) for segment in self._segments) >= MAX_MEMORY_BYTES:
            warn_once(f"full {path}", f"neither the bus nor {path} takes events; new ones are dropped")
            self._current = None
            return DROPPED
        return self._begin(on_disk=False).append(body)

    def _retire_finished(self) -> None:
        while self._segments and self._is_finished(oldest := self._segments[0]):
            self._segments.popleft()
            self._retired_bytes += oldest.size
            if oldest is self._current:
                self._current = None
            if oldest.descriptor is not None:
                with suppress(OSError):
                    self._folder.retire(oldest.name)
                os.close(oldest.descriptor)

    def _is_finished(self, segment: _Segment) -> bool:
        is_old = time.time_ns() - segment.name.born > KEEP_SHIPPED * 1e9
        is_in_use = segment is self._current and segment.descriptor is not None and not is_old
        return segment.shipped == segment.size and not is_in_use


def post(home: Home, sender: Sender, body: bytes) -> Receipt:
    """Leave an encoded event for the sidecar, from a process that has no time to connect."""
    outbox = Outbox(home, sender)
    receipt = outbox.append(body)
    outbox.close()
    return receipt
