"""A program on a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from contextlib import contextmanager

_STYLE = re.compile(r"\x1b\[[\d;]*m")


class Terminal:
    def __init__(self, master, process):
        self.master, self.process = master, process
        self.output = b""  # Since the last `drain`.

    def type(self, keys):
        os.write(self.master, keys.encode())

    def _read(self, seconds):
        if select.select([self.master], [], [], max(seconds, 0))[0]:
            try:
                self.output += os.read(self.master, 1 << 16)
            except OSError:  # The program has ended.
                time.sleep(0.01)

    def expect(self, text, seconds=60):
        """Returns the moment, on the monotonic clock, when the text had been written."""
        deadline = time.monotonic() + seconds
        while text.encode() not in self.output:
            assert time.monotonic() < deadline, f"no {text!r} in {self.output[-3000:]!r}"
            self._read(0.5)
        return time.monotonic()

    def expect_match(self, pattern, seconds=60):
        """Like `expect`, for a pattern in the text without its styles. Returns the moment and the match."""
        deadline = time.monotonic() + seconds
        while not (match := re.search(pattern, _STYLE.sub("", self.output.decode(errors="replace")))):
            assert time.monotonic() < deadline, f"no {pattern!r} in {self.output[-3000:]!r}"
            self._read(0.5)
        return time.monotonic(), match

    def drain(self, seconds=0.0):
        """Keeps reading for this long, as a terminal would, and then forgets the output."""
        deadline = time.monotonic() + seconds
        self._read(0)
        while (left := deadline - time.monotonic()) > 0:
            self._read(left)
        self.output = b""


@contextmanager
def on_terminal(command, environment, size=(140, 40)):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
    environment = {name: value for name, value in environment.items() if name not in ("COLUMNS", "LINES")}
    environment |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
    process = subprocess.Popen(
        command, stdin=slave, stdout=slave, stderr=slave, env=environment, start_new_session=True
    )
    os.close(slave)
    try:
        yield Terminal(master, process)
    finally:
        process.kill()
        process.wait()
        os.close(master)
