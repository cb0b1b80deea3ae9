"""The outbox: files in which events wait until the bus has stored them. Needs the standard library alone.

A file is a row of frames. Each stands alone, so damage costs only the frames that it touches.
"""

import fcntl
import os
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from ops_bus.home import Home
from ops_bus.subjects import Role, Sender, checked_name
from ops_bus.warning import warn_once

MAX_SHIPMENT_BYTES = 512 * 1024  # Half of what NATS takes: a message just under its limit closes the link.
MAX_SHIPMENT_EVENTS = 500
MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_WAITING_BYTES = 256 * 1024 * 1024
MAX_MEMORY_BYTES = 32 * 1024 * 1024
KEEP_SHIPPED = 300.0  # The server acknowledges at once, and syncs its disk up to two minutes later.

_MARK = b"\xc1\xffO1"  # Never occurs in UTF-8, so no text can pose as a frame. The 1 is the version.
_HEAD = struct.Struct("<4sIII")  # Mark, place, length, checksum.
_WAITING, _SHIPPED = "outbox", "shipped"


class Shipment(NamedTuple):
    """Consecutive events that travel as one message."""

    source: str
    first: int
    bodies: list[bytes]


class FileName(NamedTuple):
    """The name of an outbox file. `source` is the random id that its events bear."""

    created: int  # Nanoseconds. It comes first, so that the files of one-shot processes ship in order.
    sender: Sender
    source: str

    @classmethod
    def parse(cls, name: str) -> "FileName | None":
        try:
            created, role, sender, source = name.split(".")
            return cls(int(created), Sender(Role(role), checked_name(sender)), checked_name(source))
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"{self.created}.{self.sender.role}.{self.sender.name}.{self.source}"


class OutboxFolder:
    """The outbox files of one home. A writer locks its file; an unlocked file is anyone's to ship."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.path = home.folder / _WAITING

    def create(self, name: FileName) -> int:
        """Open and lock a new file. Raises OSError."""
        self._home.subfolder(_WAITING)
        if sum(status.st_blocks * 512 for _, status in _files(self.path)) >= MAX_WAITING_BYTES:
            raise OSError(f"it is at its limit of {MAX_WAITING_BYTES // 2**20} MB")
        descriptor = os.open(self.path / str(name), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor

    def names(self) -> list[str]:
        try:
            return os.listdir(self.path)  # noqa: PTH208 - polled often, and a Path each costs ten times more.
        except FileNotFoundError:
            return []

    @contextmanager
    def claim(self, name: FileName) -> Iterator[bytes | None]:
        """Lock a file that its writer has left, and give its content; None if it is not free."""
        path = self.path / str(name)
        try:
            status = path.stat()
            is_new = not status.st_size and time.time() - status.st_mtime < KEEP_SHIPPED
            file = None if is_new else path.open("rb")  # Its writer may be about to lock it.
        except FileNotFoundError:
            file = None
        if file is None:
            yield None
            return
        with file:
            yield file.read() if take_lock(file.fileno()) and path.exists() else None

    def retire(self, name: FileName) -> None:
        """Set a file aside once the bus has all of it. Raises OSError."""
        path = self.path / str(name)
        os.utime(path)
        try:
            path.rename(self._home.subfolder(_SHIPPED) / path.name)
        except OSError:  # A full disk has no room even for the folder.
            path.unlink()

    def tidy(self, *, resend: bool = False) -> None:
        """Remove old shipped files, and queue again those that a power cut may have taken from the server."""
        now = time.time()
        booted = now - time.monotonic()
        for path, status in _files(self._home.folder / _SHIPPED):
            with suppress(OSError):
                if resend or status.st_mtime < booted:
                    Path(path).rename(self.path / Path(path).name)
                elif now - status.st_mtime > KEEP_SHIPPED:
                    Path(path).unlink()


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
        is_old = time.time_ns() - segment.name.created > KEEP_SHIPPED * 1e9
        is_in_use = segment is self._current and segment.descriptor is not None and not is_old
        return segment.shipped == segment.size and not is_in_use


def frame(place: int, body: bytes) -> bytes:
    return _HEAD.pack(_MARK, place, len(body), crc32(body, place + 1)) + body


def unframe(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The place and body of every whole frame."""
    at = 0
    while 0 <= (at := data.find(_MARK, at)) <= len(data) - _HEAD.size:
        _, place, length, checksum = _HEAD.unpack_from(data, at)
        start = at + _HEAD.size
        body = data[start : start + length] if length <= MAX_SHIPMENT_BYTES else b""
        if body and len(body) == length and crc32(body, place + 1) == checksum:
            yield place, body
            at = start + length
        else:
            at += 1


def shipments(source: str, data: bytes) -> Iterator[Shipment]:
    """The frames of one file, in as few shipments as the limits and any gaps allow."""
    first, size = 0, 0
    bodies: list[bytes] = []
    for place, body in unframe(data):
        is_full = size + len(body) > MAX_SHIPMENT_BYTES or len(bodies) == MAX_SHIPMENT_EVENTS
        if bodies and (is_full or place != first + len(bodies)):
            yield Shipment(source, first, bodies)
            bodies = []
        if not bodies:
            first, size = place, 0
        bodies.append(body)
        size += len(body)
    if bodies:
        yield Shipment(source, first, bodies)


def take_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _files(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # Shipped meanwhile.
                yield entry.path, entry.stat()


def post(home: Home, sender: Sender, body: bytes) -> Receipt:
    """Leave an encoded event for the sidecar, from a process that has no time to connect."""
    outbox = Outbox(home, sender)
    receipt = outbox.append(body)
    outbox.close()
    return receipt
