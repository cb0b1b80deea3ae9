"""Room that is set aside in the home while there is some, for the events that a full disk refuses.

It is one file that all processes share: the count of bytes in use, then frames that name their outbox file.
"""

import os
import struct
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ops_bus import disk
from ops_bus.frames import FileName, frame, unframe
from ops_bus.home import Home
from ops_bus.outbox_folder import OutboxFolder

RESERVE_BYTES = 4 * 1024 * 1024
_LOCK_WITHIN = 0.5  # Its holder may be frozen, and the agent must go on.
_USED = struct.Struct("<I")


class Reserve:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.path = home.folder / "reserve"
        self._is_stuck = False  # The lock was not to be had last time, so nobody waits for it again.

    def set_aside(self) -> None:
        """Take the room, but no more than a quarter of what is free."""
        with suppress(OSError):
            if self.path.exists() and self.path.stat().st_size >= RESERVE_BYTES:
                return
            self._home.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(0o600)
            with self._locked() as file:
                size, space = os.fstat(file).st_size, os.fstatvfs(file)
                wanted = min(RESERVE_BYTES, (size + space.f_bavail * space.f_frsize) // 4)
                if wanted > size and hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file, size, wanted - size)
                elif wanted > size:
                    disk.write_at(file, bytes(wanted - size), size)

    def hold(self, name: FileName, place: int, body: bytes, *, durable: bool) -> bool:
        """Whether the event found room. Half is kept for durable ones, which a flood must not keep out."""
        data = frame(place, f"{name} ".encode() + body)
        with suppress(OSError), self._locked() as file:
            used, room = _used(file), os.fstat(file).st_size - _USED.size
            if used + len(data) <= (room if durable else room // 2):
                disk.write_at(file, data, _USED.size + used)
                disk.write_at(file, _USED.pack(used + len(data)), 0)
                return True
        return False

    @property
    def holds_events(self) -> bool:
        with suppress(OSError), self.path.open("rb") as file:
            return _used(file.fileno()) > 0
        return False

    def sync(self) -> None:
        """Raises OSError."""
        with self.path.open("rb") as file:
            disk.sync(file.fileno())

    def empty_into(self, folder: OutboxFolder) -> None:
        """Make outbox files of all that it holds. While there is no room for them all, it does nothing."""
        with suppress(OSError), self._locked() as file:
            if not (used := min(_used(file), RESERVE_BYTES)):
                return
            with ExitStack() as undo:
                for name, frames in _by_file(os.pread(file, used, _USED.size)).items():
                    name, descriptor = folder.create(name, bytes(frames))
                    undo.callback((path := folder.path / str(name)).unlink, missing_ok=True)
                    try:
                        disk.sync(descriptor)
                    finally:
                        os.close(descriptor)
                    disk.sync_name(path)
                undo.pop_all()
            disk.write_at(file, bytes(_USED.size + used), 0)

    @contextmanager
    def _locked(self) -> Iterator[int]:
        with self.path.open("r+b", buffering=0) as file:
            deadline = time.monotonic() + (0 if self._is_stuck else _LOCK_WITHIN)
            while not disk.take_lock(file.fileno()):
                if time.monotonic() >= deadline:
                    self._is_stuck = True
                    raise TimeoutError
                time.sleep(0.001)
            self._is_stuck = False
            yield file.fileno()


def _used(file: int) -> int:
    return int(_USED.unpack(os.pread(file, _USED.size, 0).ljust(_USED.size, b"\0"))[0])


def _by_file(held: bytes) -> dict[FileName, bytearray]:
    files: defaultdict[FileName, bytearray] = defaultdict(bytearray)
    for place, entry in unframe(held):
        written, _, body = entry.partition(b" ")
        if name := FileName.parse(written.decode(errors="replace")):
            files[name] += frame(place, body)
    return files
