"""A file being imported, plain or gzip: its lines, its records, and what had to be skipped."""

import gzip
import json
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from io import BufferedIOBase, BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any

from ops_agents.bounded import MAX_RECORD_BYTES, PastLimit, checked_json, numbered_lines
from ops_console.importing.namesakes import Namesakes

MAX_PACKING = 200  # Gzip can reach 1,000.
_ANY_FILE_MAY_UNPACK_TO = 4 * 2**20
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
    namesakes: Namesakes = field(default_factory=Namesakes)  # Shared by the files of one import.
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
                record = json.loads(checked_json(line, MAX_RECORD_BYTES))
            except PastLimit as error:
                self.skip(str(error))
            except ValueError as error:
                self.skip(f"not JSON: {str(error).replace('line 1 column', 'column')}")
            else:
                if isinstance(record, dict):
                    yield record
                else:
                    self.skip("not a JSON object")

    def document(self) -> bytes:
        """The whole file, or enough of it to be refused as one record."""
        with self.path.open("rb") as raw, self._until_damage():
            return _unpacked(raw).read(MAX_RECORD_BYTES + 1).removeprefix(BOM_UTF8)
        return b""

    def lines(self) -> Iterator[bytes]:
        """Each line that is not blank. Raises PastLimit at one that does not end."""
        with self.path.open("rb") as raw, self._until_damage():
            for self.line, line in numbered_lines(_unpacked(raw), MAX_RECORD_BYTES):
                yield line
                if self.line % _LINES_TO_PROGRESS == 0:
                    self.on_progress(raw.tell())

    def check_packing(self) -> None:
        """Raises PastLimit for a small file that unpacks without end, before any of it is taken."""
        with self.path.open("rb") as raw, suppress(*_BROKEN_GZIP):
            stream, size = _unpacked(raw), 0
            while stream is not raw and (chunk := stream.read(2**20)):
                size += len(chunk)
                if size > _ANY_FILE_MAY_UNPACK_TO + MAX_PACKING * raw.tell():
                    raise PastLimit(f"it unpacks to more than the limit of {MAX_PACKING} times its size")

    @contextmanager
    def _until_damage(self) -> Iterator[None]:
        try:
            yield
        except _BROKEN_GZIP as error:
            self.skip(f"the rest cannot be unpacked: {error}")


def _unpacked(raw: BufferedReader) -> BufferedIOBase:
    return gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
