"""Passes a command's output on unchanged, and keeps its last lines."""

import os
import select
import threading
import time
from collections.abc import Callable
from typing import IO

from ops_agents.intake import ending

MAX_LINE_BYTES = 32 * 1024 * 1024  # Codex writes lines of 16 MB. A longer one is passed on, but not read.
TAIL_LINES = 20

_CHUNK = 256 * 1024
_TAIL_BYTES = 3000
_LINGER_SECONDS = 0.5  # A background process may hold the pipe open for ever.


class Tail:
    """The end of both streams, in the order in which it came."""

    def __init__(self) -> None:
        self._kept = b""
        self._lock = threading.Lock()
        self._has_grown = False

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._kept = (self._kept + chunk[-2 * _TAIL_BYTES :])[-2 * _TAIL_BYTES :]
            self._has_grown |= bool(chunk)

    def has_grown(self) -> bool:
        """Since the last time of asking."""
        with self._lock:
            has_grown, self._has_grown = self._has_grown, False
        return has_grown

    def text(self) -> str:
        masked = ending(self._kept.decode(errors="replace"), _TAIL_BYTES)
        return "\n".join(masked.rstrip().splitlines()[-TAIL_LINES:])


class Lines:
    """Cuts chunks into lines for `reader`, until it returns False."""

    def __init__(self, reader: Callable[[bytes], bool]) -> None:
        self._reader = reader
        self._wanted = True
        self._partial: bytearray | None = bytearray()  # None: in a line that is too long.

    def add(self, chunk: bytes) -> None:
        """An empty chunk is the end of the stream."""
        if not self._wanted:
            return
        *ends, rest = (chunk or b"\n").split(b"\n")
        for end in ends:
            if self._partial is not None and self._wanted:
                self._wanted = self._reader(bytes(self._partial + end))
            self._partial = bytearray()
        if self._partial is not None:
            self._partial += rest
            self._partial = self._partial if len(self._partial) <= MAX_LINE_BYTES else None


class Pump(threading.Thread):
    def __init__(self, source: IO[bytes], target: int, *observers: Callable[[bytes], None]) -> None:
        super().__init__(name="ops-pump", daemon=True)
        self._source = source
        self._target = target
        self._observers = observers
        self._command_exited = False
        self.start()

    def drain(self) -> None:
        self._command_exited = True

    def run(self) -> None:
        with self._source:
            last_chance = False
            give_up: float | None = None
            while not last_chance:
                if self._command_exited:
                    give_up = give_up or time.monotonic() + _LINGER_SECONDS
                    last_chance = time.monotonic() > give_up
                if select.select([self._source], [], [], 0.1)[0] and not self._pass_on():
                    break
        self._observe(b"")

    def _pass_on(self) -> bool:
        if not (chunk := os.read(self._source.fileno(), _CHUNK)):
            return False
        self._observe(chunk)
        unwritten = memoryview(chunk)
        while unwritten:
            try:
                unwritten = unwritten[os.write(self._target, unwritten) :]
            except BlockingIOError:
                select.select([], [self._target], [])
            except BrokenPipeError:
                return False  # The command now gets SIGPIPE, as it would have without us.
            except OSError:
                break  # A full disk or a closed terminal costs the output, not the work.
        return True

    def _observe(self, chunk: bytes) -> None:
        for observer in self._observers:
            observer(chunk)
