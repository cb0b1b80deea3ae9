"""Follows a transcript that is still being written."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import BinaryIO

from ops_agents.bounded import MAX_RECORD_BYTES
from ops_agents.clis.message import ModelMessage
from ops_agents.clis.reader import Reader

_TIME = re.compile(rb'"timestamp": ?"(\d{4}-[-\d:.TZ+]{15,35})"')


class Tail:
    """Follows a file of JSON lines. For any other store, override `exists` and `_new_records`."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.grew = False  # In the last call of `messages`.
        self._offset = 0
        self._size = 0

    @property
    def exists(self) -> bool:
        """Whether the session has a record yet."""
        with suppress(OSError, ValueError):
            return self.reader.path.stat().st_size > 0
        return False

    def messages(self, until: float | None = None) -> Iterator[ModelMessage]:
        """The messages that new records have closed, then those that are still open.

        Records from after `until` are left for the next call.
        """
        self.grew = False
        with suppress(OSError, ValueError):  # The file may not be there yet, or its name not be valid.
            for record in self._new_records(until):
                self.grew = True
                yield from self.reader.feed(record)
        yield from self.reader.open_messages

    def read_through(self) -> Reader:
        """The reader, once it knows all that is recorded so far."""
        deque(self.messages(), maxlen=0)
        return self.reader

    def _new_records(self, until: float | None) -> Iterator[bytes]:
        path = self.reader.path
        if (size := path.stat().st_size) == self._size or not path.is_file():
            return
        self.grew = True  # Even by half a line.
        with path.open("rb") as file:
            one_object = is_document(file.readline(3))
            if one_object or size < self._offset:  # Written anew.
                self.reader, self._offset = type(self.reader)(path), 0
            yield from [b"{" + file.read(MAX_RECORD_BYTES)] if one_object else self._whole_lines(file, until)
        self._size = size if until is None else self._offset

    def _whole_lines(self, file: BinaryIO, until: float | None) -> Iterator[bytes]:
        file.seek(self._offset)
        while (line := file.readline(MAX_RECORD_BYTES)).endswith(b"\n") or len(line) == MAX_RECORD_BYTES:
            if until is not None and _time_of(line) > until:
                return
            self._offset += len(line)
            yield line


def is_document(start: bytes) -> bool:
    """Whether a file is one indented object, as older Gemini CLIs wrote, rather than one a line."""
    return start.startswith((b"{\n", b"{\r\n"))


def _time_of(line: bytes) -> float:
    with suppress(ValueError):
        if found := _TIME.search(line):
            return datetime.fromisoformat(found[1].decode()).timestamp()
    return 0
