"""Lends the terminal to a command that has made a process group of its own, as timeout(1) does.

Typed at a shell without the wrapper, it would lead the job already, and so stay in the foreground.
"""

import os
import signal
from contextlib import suppress
from pathlib import Path

import psutil

from ops_agents.keeper.handle import KeptCommand

_TERMINAL = Path("/dev/tty")


class Foreground:
    def __init__(self, command: KeptCommand) -> None:
        self._command = command
        self.is_lent = False

    @property
    def is_the_jobs(self) -> bool:
        """Whether the job has the terminal, so that its shell is waiting for us."""
        with suppress(OSError):
            return self.is_lent or _front() == os.getpgrp()
        return False

    def lend_if_needed(self) -> None:
        """Only once it has been stopped for using the terminal, since the rest of a pipeline may need it."""
        group = self._command.pid
        with suppress(OSError, psutil.Error):
            leads = os.getpgrp() == os.getpid() and os.getpgid(group) == group
            if leads and _front() == os.getpgrp() and self._has_stopped(group):
                _bring_to_front(group)
                self.is_lent = True
                os.killpg(group, signal.SIGCONT)

    def take_back(self) -> None:
        with suppress(OSError):
            if self.is_lent:
                self.is_lent = False
                _bring_to_front(os.getpgrp())

    def _has_stopped(self, group: int) -> bool:
        members = (each for each in self._command.family().members() if os.getpgid(each.pid) == group)
        return any(each.status() == psutil.STATUS_STOPPED for each in members)


def _front() -> int:
    with _TERMINAL.open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno())


def _bring_to_front(group: int) -> None:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])  # Or, from behind, it would stop us.
    try:
        with _TERMINAL.open("rb", buffering=0) as terminal:
            os.tcsetpgrp(terminal.fileno(), group)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
