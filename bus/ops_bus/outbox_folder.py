"""The outbox files of one home: those that wait, those that were shipped, and the marks of lost events."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ops_bus.disk import create_locked, take_lock, write_at
from ops_bus.frames import FileName
from ops_bus.home import Home
from ops_bus.subjects import Sender

MAX_FOLDER_BYTES = 256 * 1024 * 1024
KEEP_SHIPPED = 300.0  # The server acknowledges at once, and syncs its disk up to two minutes later.

_LOSS = "lost-"


class OutboxFolder:
    """A writer locks its file; an unlocked file is anyone's to ship."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.path = home.folder / "outbox"
        self.shipped = home.folder / "shipped"

    def create(self, name: FileName, frames: bytes) -> tuple[FileName, int]:
        """Write and lock a new file, whole or not at all. Returns its name and descriptor. Raises OSError."""
        self._home.subfolder(self.path.name)
        waiting = list(_files(self.path))
        if sum(status.st_blocks * 512 for _, status in waiting) >= MAX_FOLDER_BYTES:
            raise OSError(f"it is at its limit of {MAX_FOLDER_BYTES // 2**20} MB")
        stamps = (stamp for entry, _ in waiting if (stamp := entry.name.partition(".")[0]).isdecimal())
        # It ships after those that wait, even if the clock has been set back since.
        name = name._replace(created=max(name.created, max(map(int, stamps), default=0) + 1))
        descriptor = create_locked(path := self.path / str(name))
        try:
            write_at(descriptor, frames, 0)
        except OSError:
            path.unlink()
            os.close(descriptor)
            raise
        return name, descriptor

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
            file = path.open("rb") if path.stat().st_size else None  # Its writer may be about to lock it.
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
            path.rename(self._home.subfolder(self.shipped.name) / path.name)
        except OSError:  # A full disk has no room even for the folder.
            path.unlink()

    def spent(self) -> set[Path]:
        """The files with nothing to ship: the shipped ones, and any that a crash left empty."""
        empty = {Path(entry) for entry, status in _files(self.path) if not status.st_size}
        return empty | {Path(entry) for entry, _ in _files(self.shipped)}

    def send_again(self, shipped: Path) -> None:
        with suppress(OSError):
            shipped.rename(self._home.subfolder(self.path.name) / shipped.name)

    def tidy(self, *, resend: bool = False) -> None:
        """Queue every shipped file again, or else keep them within bounds where no sidecar does."""
        # Only a sidecar ever sends them again. So where there is none, a wrong clock can cost nothing.
        keep_for = float("inf") if (self._home.folder / "sidecar").exists() else KEEP_SHIPPED
        room = MAX_FOLDER_BYTES
        for entry, status in sorted(_files(self.shipped), key=lambda file: file[0].name, reverse=True):
            room -= status.st_blocks * 512
            if resend:
                self.send_again(Path(entry))
            elif room < 0 or abs(time.time() - status.st_mtime) > keep_for:
                with suppress(OSError):
                    Path(entry).unlink()

    def mark_loss(self, sender: Sender) -> tuple[Path, int]:
        """Say that events will be lost if the returned descriptor is closed before the mark is removed.

        The mark is an empty file, which a full disk still takes. Raises OSError.
        """
        path = self._home.folder / f"{_LOSS}{FileName.new(sender)}"
        descriptor = create_locked(draft := path.with_name(f".{path.name}"))  # Never seen unlocked.
        try:
            return draft.rename(path), descriptor
        except OSError:
            os.close(descriptor)
            raise

    def losses(self) -> Iterator[FileName]:
        """The marks whose writers have let go. Each is removed when the next is asked for."""
        for path in sorted(self._home.folder.glob(f"{_LOSS}*")):
            with suppress(OSError), path.open("rb") as mark:
                name = FileName.parse(path.name.removeprefix(_LOSS))
                if name and take_lock(mark.fileno()) and path.exists():
                    yield name
                    path.unlink()


def _files(folder: Path) -> Iterator[tuple[os.DirEntry[str], os.stat_result]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):  # Shipped meanwhile.
                yield entry, entry.stat()
