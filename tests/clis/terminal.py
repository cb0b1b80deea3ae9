"""A pseudo-terminal that keeps what is drawn on it, and answers what a program asks of it."""

import os
import pty
import re
import termios
import threading
import time
from contextlib import suppress

_ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}  # Where is the cursor? What are you?
_ESCAPES_AND_SPACE = re.compile(r"\x1b\[[^a-zA-Z]*[a-zA-Z]|\s")
_PAUSE = 1  # Keys that come closer together are taken for pasted text, or for one escape sequence.


class Terminal:
    def __init__(self, log):
        self._log = log
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (40, 140))
        self.device = os.fdopen(slave, "wb")
        log.touch()
        threading.Thread(target=self._read, daemon=True).start()

    def has_shown(self, text):
        drawn = self._log.read_text(errors="replace")
        return _ESCAPES_AND_SPACE.sub("", text) in _ESCAPES_AND_SPACE.sub("", drawn)

    def type(self, *keys):
        for each in keys:
            time.sleep(_PAUSE)
            os.write(self._master, each.encode())

    def _read(self):
        with self._log.open("ab", buffering=0) as log, suppress(OSError):  # Raised once the program is gone.
            while drawn := os.read(self._master, 1 << 16):
                log.write(drawn)
                os.write(self._master, b"".join(a for question, a in _ANSWERS.items() if question in drawn))
