"""A command and its process group."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence

from ops_agents.process import end_group, signal_group
from ops_agents.wrapper.pump import Lines, Pump, Tail

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP)
_PASSED_ON = (*ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH)


class Child:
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
        self.tail = Tail()
        self._pumps = [Pump(self._process.stdout, 1, self.tail.add, Lines(read_line).add)]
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
