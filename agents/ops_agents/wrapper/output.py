"""A command's standard output, on its way from the thread that passes it on to the one that reads it."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

LINES_TO_RECOGNISE = 1000  # Past these, output that has named no session is only passed on.
MAX_KEPT_BYTES = 4 * 2**20


class Output:
    def __init__(self, *, is_an_answer: bool) -> None:
        self.is_a_stream = False  # Set once a record has named a session.
        self._is_an_answer = is_an_answer
        self._records: deque[bytes] = deque()
        self._kept: list[bytes] = []
        self._lines = self._bytes = 0

    def add(self, line: bytes) -> bool:
        """False once there is no point in reading on."""
        self._lines += 1
        self._bytes += len(line)
        if line.lstrip().startswith(b"{"):
            self._records.append(line)
        keeps = self._is_an_answer and not self.is_a_stream and self._bytes <= MAX_KEPT_BYTES
        if keeps:
            self._kept.append(line)
        return keeps or self.is_a_stream or self._lines < LINES_TO_RECOGNISE

    def records(self) -> Iterator[dict[str, Any]]:
        """The lines since the last call that are JSON objects."""
        for _ in range(len(self._records)):
            with suppress(msgspec.DecodeError, RecursionError):  # A torn line, or just text.
                yield msgspec.json.decode(self._records.popleft().decode(errors="replace"))

    @property
    def text(self) -> str:
        """All of an answer that is no stream."""
        return b"\n".join(self._kept).decode(errors="replace")

    def document(self) -> list[dict[str, Any]]:
        """The same, if it is one JSON object or a list of them."""
        with suppress(msgspec.DecodeError, RecursionError):
            whole = msgspec.json.decode(self.text)
            return [
                each for each in (whole if isinstance(whole, list) else [whole]) if isinstance(each, dict)
            ]
        return []
