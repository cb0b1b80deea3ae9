"""The wrapper's own signals: catching those that are meant for the command, and ending as it ended."""

import os
import resource
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from ops_agents.keeper.handle import Inheritance
from ops_agents.keeper.main import ENDING_SIGNALS

# These are about our own process. The last two stop the whole job, and we stop with it.
_OWN = (
    "KILL",
    "STOP",
    "CHLD",
    "PIPE",
    "XFSZ",
    "XCPU",
    "SEGV",
    "BUS",
    "ILL",
    "FPE",
    "TRAP",
    "SYS",
    "TTIN",
    "TTOU",
)
_PASSED_ON = signal.valid_signals() - {signal.Signals[f"SIG{name}"] for name in _OWN}
_IGNORED_BY_PYTHON = {signal.SIGPIPE, signal.SIGXFSZ}  # It does not tell how it found them.
_SETTLES_WITHIN = 0.02  # timeout(1) signals its child, and then the whole group.


class Signals:
    """The signals that have been caught, and not yet passed on."""

    def __init__(self) -> None:
        candidates = signal.valid_signals() - _IGNORED_BY_PYTHON
        ignored = [each for each in candidates if signal.getsignal(each) == signal.SIG_IGN]
        self.inheritance = Inheritance(ignored, signal.pthread_sigmask(signal.SIG_BLOCK, ()))
        self.wants_to_pause = False  # From SIGTSTP until SIGCONT.
        self._caught: list[int] = []

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Also those that we were started deaf to, as by nohup: the command may yet listen for them."""
        before = {each: signal.signal(each, self._catch) for each in _PASSED_ON}
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _PASSED_ON)
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, self.inheritance.blocked)
            for each, handler in before.items():
                signal.signal(each, handler or signal.SIG_DFL)

    def take(self) -> list[int]:
        if self._caught:
            time.sleep(_SETTLES_WITHIN)
        taken = [self._caught.pop(0) for _ in range(len(self._caught))]
        return list(reversed(dict.fromkeys(reversed(taken))))  # Of a pause and a resume, the last counts.

    def ending(self, among: list[int] | None = None) -> signal.Signals | None:
        """The first that asks the command to end, of those that wait or are given."""
        deaf_to = {*self.inheritance.ignored, *self.inheritance.blocked}
        numbers = self._caught if among is None else among
        return next(
            (signal.Signals(each) for each in numbers if each in ENDING_SIGNALS and each not in deaf_to), None
        )

    def act_alone(self) -> None:
        """While no command runs: Ctrl-Z stops us, and only a signal to end is kept."""
        if self.wants_to_pause:
            self.pause()
        for number in [each for each in self._caught if not self.ending([each])]:
            self._caught.remove(number)

    def pause(self) -> None:
        """Stops us until we are continued, which is how the shell learns that the job has stopped."""
        self.wants_to_pause = False
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, self._catch)

    def _catch(self, number: int, _: object) -> None:
        self._caught.append(number)
        if number in (signal.SIGTSTP, signal.SIGCONT):
            self.wants_to_pause = number == signal.SIGTSTP


def exit_with(code: int) -> NoReturn:
    """Exits with this status, or dies of the signal that is minus it."""
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Ours would replace the command's core file.
        with suppress(OSError):  # SIGKILL has no handler.
            signal.signal(-code, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-code])
        os.kill(os.getpid(), -code)
    sys.exit(shell_status(code))  # The first process of a container is immune to its own signals.


def shell_status(code: int) -> int:
    return code if code >= 0 else 128 - code
