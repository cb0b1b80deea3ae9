"""The outbox: where events wait until the bus has stored them. Needs the standard library alone."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ops_bus import disk
from ops_bus.frames import FileName, Shipment, frame, shipments, unframe
from ops_bus.home import Home
from ops_bus.outbox_folder import KEEP_SHIPPED, OutboxFolder
from ops_bus.reserve import RESERVE_BYTES, Reserve
from ops_bus.subjects import Sender, checked_name
from ops_bus.warning import warn_once

__all__ = [
    "DROPPED",
    "FileName",
    "Outbox",
    "OutboxFolder",
    "Receipt",
    "Shipment",
    "frame",
    "post",
    "shipments",
    "unframe",
]

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_MEMORY_BYTES = 32 * 1024 * 1024
RETRY_DISK_AFTER = 1.0


class Receipt(NamedTuple):
    """An event's id: its outbox file, and its place there."""

    source: str
    place: int


DROPPED = Receipt("", 0)

Announce = Callable[[Receipt], None]


class _Segment:
    """An outbox file or, until it has a descriptor, its content in memory."""

    def __init__(self, sender: Sender) -> None:
        self.name = FileName.new(sender)
        self.begun = time.monotonic()
        self.descriptor: int | None = None
        self.memory = bytearray()
        self.events = self.size = self.shipped = 0
        self.is_at_risk = False  # Some of it is in memory alone.
        self.owes_sync = self.has_synced_name = False

    def append(self, body: bytes, durable: bool, announce: Announce | None = None) -> Receipt:
        if announce:
            announce(Receipt(self.name.source, self.events))
        # Place and room are taken before the write, in case a signal handler publishes meanwhile.
        place, self.events = self.events, self.events + 1
        data = frame(place, body)
        offset, self.size = self.size, self.size + len(data)
        if self.descriptor is None:
            self.memory += data
        else:
            disk.write_at(self.descriptor, data, offset)
        self.owes_sync |= durable
        return Receipt(self.name.source, place)

    def move_to(self, folder: OutboxFolder) -> None:
        self.name, self.descriptor = folder.create(self.name, written := bytes(self.memory))
        memory, self.memory, self.is_at_risk = self.memory, bytearray(), False
        if late := memory[len(written) :]:  # From a signal handler.
            disk.write_at(self.descriptor, bytes(late), len(written))

    def unshipped(self) -> bytes:
        if self.descriptor is None:
            return bytes(self.memory[self.shipped :])
        return os.pread(self.descriptor, self.size - self.shipped, self.shipped)


class Outbox:
    """One sender's events in one process, from `append` until the bus has them.

    Any thread may append; one at a time may ship. Disk trouble is a warning, never an exception: events
    then ship from memory, with a copy in the reserve in case the process ends first.
    """

    def __init__(self, home: Home, sender: Sender) -> None:
        checked_name(sender.name)
        self.sender = sender
        self._folder, self._reserve = OutboxFolder(home), Reserve(home)
        self._lock = threading.RLock()
        self._segments: deque[_Segment] = deque()
        self._current: _Segment | None = None
        self._retired_bytes = 0
        self._disk_trouble, self._retry_disk_at = "", 0.0
        self._loss_mark: tuple[Path, int] | None = None
        self._has_dropped = False

    def append(self, body: bytes, *, durable: bool = False, announce: Announce | None = None) -> Receipt:
        """A `durable` event survives a power cut once `sync` or `close` has returned.

        `announce` is told the event's id before each attempt to write it.
        """
        with self._lock:
            if self._current and self._current.size >= MAX_FILE_BYTES:
                self._current = None
            if self._current and self._current.descriptor is not None:
                try:
                    return self._current.append(body, durable, announce)
                except OSError:
                    self._current = None
            return self._append_by_way_of_memory(body, durable, announce)

    def append_all(
        self, bodies: Sequence[bytes], remember: Callable[[Receipt, Sequence[bytes]], None], *, durable: bool
    ) -> None:
        """Append events so that, if this process is killed among them, another can `repeat` them.

        `remember` is given what to repeat before any of it is written, and again if the file changes.
        """
        expected, done = None, 0

        def announce(receipt: Receipt) -> None:
            nonlocal expected
            if receipt != expected:
                remember(receipt, bodies[done:])
            expected = Receipt(receipt.source, receipt.place + 1)

        with self._lock:  # No other thread's event may take one of the places.
            for body in bodies:
                self.append(body, durable=durable, announce=announce)
                done += 1

    def repeat(self, first: Receipt, bodies: Sequence[bytes], *, durable: bool) -> None:
        """Append events under the ids that another process gave them, so that none counts twice."""
        segment = _Segment(self.sender)
        segment.name, segment.events = segment.name._replace(source=first.source), first.place
        for body in bodies:
            segment.append(body, durable)
        with self._lock:
            self._segments.append(segment)
            self._current = None
            if not self._move_to_disk():
                segment.is_at_risk = True
                self._mark_loss()

    def sync(self) -> None:
        with self._lock:
            for segment in list(self._segments):
                self._sync(segment)

    @property
    def at_risk(self) -> bool:
        """Whether some event that the bus lacks has no place on disk."""
        with self._lock:
            return any(each.is_at_risk and each.shipped < each.size for each in self._segments)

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

    def rewind(self) -> None:
        """Ship the open file again, for a server that may have lost what it acknowledged."""
        with self._lock:
            for segment in self._segments:
                segment.shipped = 0

    def close(self) -> None:
        """Leave whatever is unshipped to the sidecar."""
        with self._lock:
            self._current, self._retry_disk_at = None, 0
            self._retire_finished()
            self._move_to_disk()
            self.sync()
            if self.at_risk:
                lost = f"events of {self.sender.name} are lost: neither the bus nor the disk took them"
                warn_once(f"lost {self.sender}", lost)
            self.abandon()

    def abandon(self) -> None:
        """Let go of the files without touching them, as a forked child must."""
        while self._segments:
            if (descriptor := self._segments.pop().descriptor) is not None:
                os.close(descriptor)
        self._release_loss_mark()

    def _append_by_way_of_memory(self, body: bytes, durable: bool, announce: Announce | None) -> Receipt:
        limit = MAX_MEMORY_BYTES + (RESERVE_BYTES if durable else 0)
        if sum(len(each.memory) for each in self._segments) >= limit and not self._move_to_disk():
            path = self._folder.path
            warn_once(f"full {path}", f"neither the bus nor {path} takes events; new ones are dropped")
            self._has_dropped = True
            self._mark_loss()
            return DROPPED
        if (segment := self._current) is None:
            self._segments.append(segment := _Segment(self.sender))
            self._current = segment
        receipt = segment.append(body, durable, announce)
        if self._move_to_disk():
            return receipt
        if self._reserve.hold(segment.name, receipt.place, body, durable=durable):
            self._warn(f"events wait in {self._reserve.path} instead")
        else:
            segment.is_at_risk = True
            self._mark_loss()
            self._warn("events wait in memory, and are lost if this process ends first")
        return receipt

    def _move_to_disk(self) -> bool:
        """Whether nothing is left in memory."""
        if time.monotonic() < self._retry_disk_at:
            return False
        self._retry_disk_at = time.monotonic() + RETRY_DISK_AFTER
        try:
            for segment in [each for each in self._segments if each.descriptor is None]:
                self._reserve.set_aside()
                segment.move_to(self._folder)
        except OSError as error:
            self._disk_trouble = str(error)
            return False
        self._disk_trouble, self._retry_disk_at = "", 0
        self._settle_loss()
        return True

    def _warn(self, outcome: str) -> None:
        if self._disk_trouble:
            path = self._folder.path
            warn_once(f"{path} {outcome}", f"cannot write to {path} ({self._disk_trouble}); {outcome}")

    def _sync(self, segment: _Segment) -> None:
        if not segment.owes_sync:
            return
        try:
            if segment.descriptor is None:
                self._reserve.sync()
                return  # It is still owed to the file that it may become.
            segment.owes_sync = False
            disk.sync(segment.descriptor)
            if not segment.has_synced_name:
                disk.sync_name(self._folder.path / str(segment.name))
                segment.has_synced_name = True
        except OSError as error:
            if not segment.is_at_risk:
                path = self._folder.path
                warn_once(f"sync {path}", f"cannot sync {path} ({error}); a power cut may lose events")

    def _mark_loss(self) -> None:
        """Before any is certain, since a process that is killed can say nothing."""
        if self._loss_mark is None:
            with suppress(OSError):
                self._loss_mark = self._folder.mark_loss(self.sender)

    def _settle_loss(self) -> None:
        """With no event at risk any more, the mark stays only if some were dropped."""
        if self._loss_mark and not self.at_risk:
            if not self._has_dropped:
                with suppress(OSError):
                    self._loss_mark[0].unlink()
            self._release_loss_mark()

    def _release_loss_mark(self) -> None:
        if self._loss_mark:
            os.close(self._loss_mark[1])
        self._loss_mark, self._has_dropped = None, False

    def _retire_finished(self) -> None:
        while self._segments and self._is_finished(oldest := self._segments[0]):
            self._segments.popleft()
            self._retired_bytes += oldest.size
            if oldest is self._current:
                self._current = None
            self._sync(oldest)
            self._settle_loss()
            if oldest.descriptor is not None:
                with suppress(OSError):
                    self._folder.retire(oldest.name)
                os.close(oldest.descriptor)

    def _is_finished(self, segment: _Segment) -> bool:
        is_old = time.monotonic() - segment.begun > KEEP_SHIPPED
        is_in_use = segment is self._current and segment.descriptor is not None and not is_old
        return segment.shipped == segment.size and not is_in_use


def post(home: Home, sender: Sender, body: bytes, *, durable: bool = False) -> Receipt:
    """Leave an encoded event for the sidecar, from a process that has no time to connect."""
    outbox = Outbox(home, sender)
    receipt = outbox.append(body, durable=durable)
    outbox.close()
    return receipt
