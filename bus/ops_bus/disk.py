"""Locking files, and making what was written survive a power cut."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path


def take_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def create_locked(path: Path) -> int:
    """A new, private file, locked until its descriptor is closed. Raises OSError."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def write_at(descriptor: int, data: bytes, offset: int) -> None:
    if os.pwrite(descriptor, data, offset) < len(data):
        raise OSError("no space is left on its disk")


def sync(descriptor: int) -> None:
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):  # On macOS, fsync stops at the drive's cache.
        with suppress(OSError):
            fcntl.fcntl(descriptor, full_sync)
            return
    os.fsync(descriptor)


def sync_name(path: Path) -> None:
    """Make a new file findable after a power cut. Its folder may be new too."""
    for folder in path.parents[:2]:
        with suppress(OSError):  # Some file systems cannot sync a folder.
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
