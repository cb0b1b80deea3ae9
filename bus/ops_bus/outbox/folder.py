"""Creating, claiming and removing outbox files."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ops_bus.home import Home
from ops_bus.subjects import Role, Sender, checked_name

MAX_WAITING_BYTES = 256 * 1024 * 1024
KEEP_SHIPPED = 300.0  # The server acknowledges at once, and syncs its disk up to two minutes later.

_WAITING, _SHIPPED = "outbox", "shipped"


class FileName(NamedTuple):
    """The name of an outbox file. `source` is the random id that its events bear."""

    born: int  # Nanoseconds. It comes first, so that the files of one-shot processes ship in order.
    sender: Sender
    source: str

    @classmethod
    def parse(cls, name: str) -> "FileName | None":
        try:
            born, role, sender, source = name.split(".")
            return cls(int(born), Sender(Role(role), checked_name(sender)), checked_name(source))
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"{self.born}.{self.sender.role}.{self.sender.name}.{self.source}"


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
            is_newborn = not status.st_size and time.time() - status.st_mtime < KEEP_SHIPPED
            file = None if is_newborn else path.open("rb")  # Its writer may be about to lock it.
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
