"""A transcript that is still being written."""

from collections.abc import Iterator
from contextlib import suppress

from ops_agents.transcripts.files import MAX_RECORD_BYTES, is_document
from ops_agents.transcripts.model import Reply
from ops_agents.transcripts.reader import Reader


class Tail:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.grew = False  # At the last look.
        self._offset = 0
        self._size = 0

    def replies(self) -> Iterator[Reply]:
        """The replies that new lines have closed, then those that are still open."""
        self.grew = False
        with suppress(OSError, ValueError):  # The file may not be there yet, or its name not be valid.
            size = self.reader.path.stat().st_size
            if size != self._size and self.reader.path.is_file():
                self.grew = True
                yield from self._read_on(size)
                self._size = size
        yield from self.reader.open_replies

    def _read_on(self, size: int) -> Iterator[Reply]:
        with self.reader.path.open("rb") as file:
            one_object = is_document(file.readline(3))
            if one_object or size < self._offset:  # Written anew.
                self.reader, self._offset = type(self.reader)(self.reader.path), 0
            if one_object:
                yield from self.reader.feed(b"{" + file.read(MAX_RECORD_BYTES))
                return
            file.seek(self._offset)
            while (line := file.readline(MAX_RECORD_BYTES)).endswith(b"\n") or len(line) == MAX_RECORD_BYTES:
                self._offset += len(line)
                yield from self.reader.feed(line)
