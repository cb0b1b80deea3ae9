"""Reads a variable of another process, also where the system no longer shows its environment."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import psutil

from ops_agents.keeper.standing import threads_of

# A program copies its environment as it starts, so the copy is near the start of what it has allocated.
_READ_OF_EACH_AREA = 4 * 2**20
_READ_AT_MOST = 64 * 2**20


def variables_of(process: psutil.Process, *names: str, is_ours: bool) -> dict[str, str]:
    """Those of `names` that it was started with. Only if it `is_ours` do we look into its memory."""
    if not (threads := threads_of(process.pid)):
        with suppress(psutil.Error, OSError):
            return {name: value for name, value in process.environ().items() if name in names}
    for thread in map(Path, threads):  # The first shows nothing once it has exited.
        with suppress(OSError):
            if entries := (thread / "environ").read_bytes().split(b"\0")[:-1]:
                pairs = [os.fsdecode(each).partition("=") for each in entries]
                # A server that sets its title writes it over the original, and pads it.
                is_overwritten = not all(equals for _, equals, _ in pairs)
                copied = _copied(process, thread, names) if is_overwritten and is_ours else {}
                return copied | {name: value for name, equals, value in pairs if equals and name in names}
    return {}


@lru_cache(maxsize=256)
def _copied(_process: psutil.Process, thread: Path, names: tuple[str, ...]) -> dict[str, str]:
    """A value that is not empty counts first: a process may hold an empty one only to give it to a child."""
    found: dict[str, str] = {}
    with suppress(OSError):
        for area in _memory(thread):
            for name in names:
                for value in re.findall(name.encode() + rb"=([^\0\s]{0,4096})\0", area):
                    found[name] = found.get(name) or os.fsdecode(value)
    return found


def _memory(thread: Path) -> Iterator[bytes]:
    left = _READ_AT_MOST
    with (thread / "mem").open("rb", buffering=0) as memory:
        for span, mode, _, _, inode, *name in map(bytes.split, (thread / "maps").read_bytes().splitlines()):
            if left > 0 and (mode, inode) == (b"rw-p", b"0") and name != [b"[stack]"]:
                start, end = (int(each, 16) for each in span.split(b"-"))
                left -= (size := min(end - start, _READ_OF_EACH_AREA))
                with suppress(OSError):  # It has been freed meanwhile.
                    yield os.pread(memory.fileno(), size, start)
