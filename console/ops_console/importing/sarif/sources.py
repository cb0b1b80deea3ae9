"""Reads source files that a SARIF file names. Whoever wrote it may have named anything."""

import codecs
import os
import stat
from pathlib import Path

from ops_console.importing.sarif.shape import BadSarif

MAX_FILE_BYTES = 8 * 2**20
MAX_TOTAL_BYTES = 2**30


class Sources:
    """Reads the files of one scan, up to a limit on them all."""

    def __init__(self) -> None:
        self._total = 0

    def lines(self, path: Path) -> list[bytes]:
        data = read_file(path)
        self._total += len(data)
        if self._total > MAX_TOTAL_BYTES:
            raise BadSarif(f"it names more than the limit of {MAX_TOTAL_BYTES // 2**20:,} MB of source files")
        return data.removeprefix(codecs.BOM_UTF8).splitlines()


def read_file(path: Path) -> bytes:
    """Empty unless it is a regular file of bounded size that can be read."""
    try:
        status = path.stat()  # Before opening it, which is enough to set off some devices.
        if not stat.S_ISREG(status.st_mode) or not 0 < status.st_size <= MAX_FILE_BYTES:
            return b""
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            return file.read(status.st_size) or b""
    except OSError:
        return b""


def may_quote(path: Path, folders: list[Path]) -> bool:
    """Whether the file, with its links followed, is in one of the folders, and not hidden as `.env` is."""
    real = path.resolve()
    inside = (real.relative_to(folder) for folder in folders if real.is_relative_to(folder))
    return any(not any(part.startswith(".") for part in each.parts) for each in inside)
