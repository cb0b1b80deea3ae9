"""The folder of kept output: where a run's file is, and the limits on the files' age and total size."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ops_agents.output.file import OutputFile, read_kept
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_bus.masking import mask_id

if TYPE_CHECKING:
    from ops_bus.config.service import RecordTable

_PLAIN_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")  # It is a file's name on any system.
_HASHED, _SUFFIX = "_", ".log"
_MEGABYTE = 10**6
_BLOCK = 4096  # What the smallest file takes.


class Limits(NamedTuple):
    """Bytes for one run and for all, and seconds from a file's last change."""

    of_a_run: int
    of_all: int
    age: float

    @classmethod
    def of(cls, record: "RecordTable") -> "Limits":
        age = float(min(record.keep_output, record.keep_text))
        return cls(record.output_megabytes * _MEGABYTE, record.all_output_megabytes * _MEGABYTE, age)


def path_of(home: Home, run: str) -> Path:
    """`run` is the id as the record has it."""
    return home.output / ((run if _PLAIN_ID.fullmatch(run) else content_id(_HASHED, run)) + _SUFFIX)


def file_of(home: Home, record: "RecordTable", run: str) -> OutputFile | None:
    """To add to. None if no text is recorded, or the folder cannot be made."""
    with suppress(OSError):
        if record.text:
            home.subfolder(home.output.name)
            run = mask_id(run, 200)
            return OutputFile(path_of(home, run), run, Limits.of(record).of_a_run)
    return None


def files_by_run(home: Home) -> dict[str, os.stat_result]:
    found = {}
    for name, status in _files_in(home.output):
        if not name.startswith(_HASHED) and name.endswith(_SUFFIX):
            found[name.removesuffix(_SUFFIX)] = status
        elif name.endswith(_SUFFIX) and (kept := read_kept(home.output / name, only_header=True)):
            found[kept.run] = status
    return found


def sweep(folder: Path, limits: Limits) -> None:
    """Removes the files that are too old, and the oldest until there is room for one more run."""
    room, oldest = limits.of_all - limits.of_a_run, time.time() - limits.age
    for place, (name, status) in enumerate(sorted(_files_in(folder), key=lambda file: -file[1].st_mtime)):
        room -= max(status.st_size, _BLOCK)
        if status.st_mtime < oldest or (room < 0 and place > 0):
            with suppress(OSError):
                (folder / name).unlink()


def _files_in(folder: Path) -> list[tuple[str, os.stat_result]]:
    found = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # Another process is sweeping.
                found.append((entry.name, entry.stat(follow_symlinks=False)))
    return found
