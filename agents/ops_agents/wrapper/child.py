"""Runs a command in a process group of its own, and passes its output on unchanged."""

import math
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from threading import Lock, Thread
from typing import IO

from ops_agents.intake import ending
from ops_agents.process import end_group, signal_group

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP)
_PASSED_ON = (*ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH)

MAX_LINE_BYTES = 32 * 1024 * 1024  # Codex writes lines of 16 MB. A longer one is passed on, but not read.
TAIL_LINES = 20
_STDOUT, _STDERR = 1, 2
_CHUNK = 256 * 1024
_TAIL_BYTES = 3000
_LINGER_SECONDS = 0.5  # A background process may hold the pipe open for ever.


class Child:
    """A running command. `read_line` is given its standard output, until that returns False."""

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], read_line: Callable[[bytes], bool], *, stdin: bool
    ) -> None:
        # Through one pipe, a log or terminal that takes both streams gets them in their order. JSON lines
        # must not be torn by the other stream.
        merged = _outputs_are_one_file() and not any(word.endswith("json") for word in argv)
        # In a mere process group of its own, it would be stopped on reading the terminal.
        self._process = subprocess.Popen(
            argv,
            env=env,
            stdin=None if stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merged else subprocess.PIPE,
            start_new_session=True,
            close_fds=False,  # Ours are closed on exec; those that the caller gave us are the command's.
        )
        self.pid = self._process.pid
        self.tail = OutputTail()
        self._lines = LineSplitter(read_line)
        self._is_finishing = False
        pipes = {_STDOUT: self._process.stdout, _STDERR: self._process.stderr}
        self._pumps = [
            Thread(target=self._pump, args=(pipe, fd), daemon=True) for fd, pipe in pipes.items() if pipe
        ]
        for pump in self._pumps:
            pump.start()

    def has_exited(self, within: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(within)
        return self._process.returncode is not None

    def send(self, number: int) -> None:
        signal_group(self.pid, number)

    def interrupt(self, grace: float) -> None:
        end_group(self._process, signal.SIGINT, grace)

    def finish(self, give_up: Callable[[], bool]) -> int:
        """The exit status, or minus the fatal signal, once whoever reads our output has taken the rest."""
        status = self._process.wait()
        self._is_finishing = True
        for pump in self._pumps:
            while pump.is_alive() and not give_up():
                pump.join(0.1)
        return status

    def _pump(self, pipe: IO[bytes], target: int) -> None:
        """Copies a pipe to one of our own streams, and keeps what we need of it."""
        with pipe, suppress(BrokenPipeError):  # The command then gets SIGPIPE, as it would have without us.
            for chunk in self._chunks(pipe):
                self.tail.add(chunk)
                if target == _STDOUT:
                    self._lines.add(chunk)
                _write(target, chunk)
        if target == _STDOUT:
            self._lines.add(b"")

    def _chunks(self, pipe: IO[bytes]) -> Iterator[bytes]:
        """All that the pipe gives, until it closes or a moment after the command has exited."""
        give_up, is_last_chance = math.inf, False
        while not is_last_chance:
            if self._is_finishing:
                give_up = min(give_up, time.monotonic() + _LINGER_SECONDS)
                is_last_chance = time.monotonic() > give_up
            if select.select([pipe], [], [], 0.1)[0]:
                if not (chunk := os.read(pipe.fileno(), _CHUNK)):
                    return
                yield chunk


def _write(target: int, chunk: bytes) -> None:
    """Writes all of it. Raises only BrokenPipeError."""
    unwritten = memoryview(chunk)
    while unwritten:
        try:
            unwritten = unwritten[os.write(target, unwritten) :]
        except BlockingIOError:
            select.select([], [target], [])
        except BrokenPipeError:
            raise
        except OSError:
            return  # A full disk or a closed terminal costs the output, not the work.


def _outputs_are_one_file() -> bool:
    with suppress(OSError):
        return os.path.sameopenfile(_STDOUT, _STDERR)
    return False


@contextmanager
def catching_signals() -> Iterator[list[signal.Signals]]:
    """Collects the signals to pass on. Those that we were started deaf to, as by nohup, stay ignored."""
    caught: list[signal.Signals] = []
    # Not SIGINT: a command that inherited its deafness could not be interrupted.
    heard = [each for each in _PASSED_ON if each == signal.SIGINT or signal.getsignal(each) != signal.SIG_IGN]
    before = {
        each: signal.signal(each, lambda number, _: caught.append(signal.Signals(number))) for each in heard
    }
    try:
        yield caught
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


class OutputTail:
    """The end of both streams, in the order in which it came."""

    def __init__(self) -> None:
        self._kept = b""
        self._lock = Lock()
        self._has_grown = False

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._kept = (self._kept + chunk[-2 * _TAIL_BYTES :])[-2 * _TAIL_BYTES :]
            self._has_grown = True

    def has_grown(self) -> bool:
        """Whether it has grown since the last call."""
        with self._lock:
            has_grown, self._has_grown = self._has_grown, False
        return has_grown

    def text(self) -> str:
        masked = ending(self._kept.decode(errors="replace"), _TAIL_BYTES)
        return "\n".join(masked.rstrip().splitlines()[-TAIL_LINES:])


class LineSplitter:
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
