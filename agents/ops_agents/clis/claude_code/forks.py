"""A fork begins with copies of its parent's lines, and its running total goes on from the parent's."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_HEAD_BYTES = 256 * 1024


def relatives(fork: Path, first_line: str) -> Iterator[Path]:
    """The other transcripts of its project that begin with the line that has this id."""
    for path in sorted(fork.parent.glob("*.jsonl")):
        with suppress(OSError), path.open("rb") as file:
            if path != fork and first_line.encode() in file.read(_HEAD_BYTES):
                yield path
