"""Makes lines of one stream's bytes, as a terminal would have left them."""

import codecs

from ops_bus.masking import without_escapes
from ops_bus.masking.flowing import CONTEXT, safe_cut

_LONG_LINE = 8 * CONTEXT  # A longer one is given in parts.


class Lines:
    """Of a line that is written over, as a progress bar is, only the last state counts."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._rest = ""
        self._is_torn = False  # Its start was skipped, and may have told that the rest is a secret.
        self.dropped = 0  # Bytes of torn lines, for the caller to count and reset.

    @property
    def unfinished(self) -> str:
        return "" if self._is_torn else _last_state(self._rest)

    def add(self, data: bytes) -> str:
        """The lines that it completes."""
        text, newline, rest = (self._rest + self._decoder.decode(data)).rpartition("\n")
        text = "\n".join(map(_last_state, text.split("\n"))) if "\r" in text else without_escapes(text)
        earlier, back, current = rest.rpartition("\r")
        text, self._rest = text + newline, _last_state(earlier) + back + current
        if len(self._rest) > _LONG_LINE:
            cut = safe_cut(self._rest, len(self._rest) - CONTEXT)
            text, self._rest = text + _last_state(self._rest[:cut]), self._rest[cut:]
        return self._without_torn_start(text) if self._is_torn and text else text

    def end(self) -> str:
        """The last line, if it has no line break of its own."""
        return self.add(b"\n") if self._rest else ""

    def tear(self) -> None:
        """Some of the stream was skipped here."""
        self.dropped += len(self._rest.encode())
        self._rest, self._is_torn = "", True
        self._decoder.reset()

    def _without_torn_start(self, text: str) -> str:
        start = text.find("\n", 0, 5 * CONTEXT) + 1 or safe_cut(text, 5 * CONTEXT)
        self.dropped += len(text[:start].encode())
        self._is_torn = False
        return text[start:]


def _last_state(line: str) -> str:
    states = map(without_escapes, reversed(line.split("\r")))
    return next((state for state in states if state.strip()), "") if "\r" in line else without_escapes(line)
