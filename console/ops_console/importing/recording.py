"""A file being imported, plain or gzip: its lines, its records, and what had to be skipped."""

import gzip
import json
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import BufferedIOBase, BufferedReader
from itertools import count, islice
from pathlib import Path
from typing import Any

MAX_LINE_BYTES = 64 * 2**20
_HEAD_BYTES = 4096
_FIRST_LINES = 50
_LINES_TO_PROGRESS = 32  # Asking for the position is a system call.
_GZIP_MAGIC = b"\x1f\x8b"
_BROKEN_GZIP = (EOFError, zlib.error, gzip.BadGzipFile)


@dataclass
class Recording:
    """A file to import. It reports what is skipped, and how many of its bytes have been read."""

    path: Path
    on_skip: Callable[[str], None] = lambda _problem: None
    on_progress: Callable[[int], None] = lambda _bytes_read: None
    line: int = 0  # The number of the line that was read last.

    @cached_property
    def head(self) -> bytes:
        """The first few kilobytes."""
        with self.path.open("rb") as raw, suppress(*_BROKEN_GZIP):
            return _unpacked(raw).read(_HEAD_BYTES).removeprefix(BOM_UTF8)
        return b""

    @cached_property
    def first_records(self) -> list[dict[str, Any]]:
        """The JSON objects among the first lines."""
        return list(Recording(self.path).records(_FIRST_LINES))

    def skip(self, cause: str) -> None:
        """Count the current line as skipped, and say why."""
        self.on_skip(f"{self.path}:{self.line}: {cause}" if self.line else f"{self.path}: {cause}")

    def records(self, most_lines: int | None = None) -> Iterator[dict[str, Any]]:
        """Each line that is a JSON object. The others are skipped."""
        for line in islice(self.lines(), most_lines):
            try:
                # Unlike msgspec, `json` takes the half emoji that a cut in JavaScript leaves.
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                self.skip(f"not JSON: {str(error).replace('line 1 column', 'column')}")
                continue
            if isinstance(record, dict):
                yield record
            else:
                self.skip("not a JSON object")

    def lines(self) -> Iterator[bytes]:
        """Each line that is not blank."""
        with self.path.open("rb") as raw:
            try:
                for line in self._lines_of(_unpacked(raw)):
                    yield line
                    if self.line % _LINES_TO_PROGRESS == 0:
                        self.on_progress(raw.tell())
            except _BROKEN_GZIP as error:
                self.skip(f"the rest cannot be unpacked: {error}")

    def _lines_of(self, stream: BufferedIOBase) -> Iterator[bytes]:
        for self.line in count(1):
            line = stream.readline(MAX_LINE_BYTES + 1)
            if not line:
                return
            if len(line) > MAX_LINE_BYTES:
                self.skip(f"a line may take {MAX_LINE_BYTES >> 20} MiB at most")
                while line and not line.endswith(b"\n"):
                    line = stream.readline(MAX_LINE_BYTES)
            elif not (line := line.removeprefix(BOM_UTF8)).isspace():
                yield line


def _unpacked(raw: BufferedReader) -> BufferedIOBase:
    return gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
