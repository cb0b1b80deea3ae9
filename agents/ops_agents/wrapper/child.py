"""Runs a command in a process group of its own, and passes its output on unchanged."""

import contextlib
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO

from ops_agents.intake import ending
from ops_agents.process import end_group, signal_group

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP)
_PASSED_ON = (*ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH)

MAX_LINE_BYTES = 32 * 1024 * 1024  # Codex writes lines of 16 MB. A longer one is passed on, but not read.
TAIL_LINES = 20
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
        assert self._process.stdout
        self.pid = self._process.pid
        self.tail = OutputTail()
        self._pumps = [Pump(self._process.stdout, 1, self.tail.add, LineSplitter(read_line).add)]
        if self._process.stderr:
            self._pumps.append(Pump(self._process.stderr, 2, self.tail.add))

    def has_exited(self, within: float) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(within)
        return self._process.returncode is not None

    def send(self, number: int) -> None:
        signal_group(self.pid, number)

    def interrupt(self, grace: float) -> None:
        end_group(self._process, signal.SIGINT, grace)

    def finish(self, give_up: Callable[[], bool]) -> int:
        """The exit status, or minus the fatal signal, once whoever reads our output has taken the rest."""
        status = self._process.wait()
        for pump in self._pumps:
            pump.drain()
        for pump in self._pumps:
            while pump.is_alive() and not give_up():
                pump.join(0.1)
        return status


def _outputs_are_one_file() -> bool:
    with contextlib.suppress(OSError):
        return os.path.sameopenfile(1, 2)
    return False


@contextlib.contextmanager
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
        self._lock = threading.Lock()
        self._has_grown = False

    def add(self, chunk: bytes) -> None:
        with self._lock:
            self._kept = (self._kept + chunk[-2 * _TAIL_BYTES :])[-2 * _TAIL_BYTES :]
            self._has_grown |= bool(chunk)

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


class Pump(threading.Thread):
    """Copies a pipe to a file descriptor, and shows each chunk to its observers."""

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
