"""Tells the signals that a command's own processes send, as by `kill 0`, from those of outsiders."""

import os
import signal
import sys
from collections.abc import Collection

from ops_agents.keeper.standing import descends_from, reaping_below

_SIGNAL_SET_BYTES = 128


class Senders:
    """For the keeper, which must leave the `traced` signals blocked. Only Linux names a sender."""

    def __init__(self, numbers: Collection[int]) -> None:
        self.traced = numbers if sys.platform == "linux" else ()
        self.alarms = _readable_while_pending(self.traced)  # To wait for, since a sender may soon be gone.
        self._reaping: dict[int, int] = {}

    def take(self, just_reaped: int = 0) -> list[tuple[int, bool]]:
        """The signals that are pending, and for each whether it is the command's own."""
        reaping, taken = reaping_below(os.getpid()), []
        while sys.platform == "linux" and (sent := signal.sigtimedwait(self.traced, 0)):
            is_own = descends_from(os.getpid(), sent.si_pid)
            if is_own is None:  # A subshell is gone at once. If it was ours, then one of us has reaped it.
                is_own = sent.si_pid == just_reaped or self._has_reaped()
            taken.append((sent.si_signo, is_own))
        self._reaping = reaping
        return taken

    def _has_reaped(self) -> bool:
        return any(now > self._reaping.get(pid, 0) for pid, now in reaping_below(os.getpid()).items())


def _readable_while_pending(numbers: Collection[int]) -> list[int]:
    """A descriptor, if the system has such."""
    try:
        import ctypes

        system, mask = ctypes.CDLL(None), ctypes.create_string_buffer(_SIGNAL_SET_BYTES)
        for each in numbers:
            system.sigaddset(mask, each)
        descriptor = system.signalfd(-1, mask, 0)
    except (ImportError, AttributeError, OSError):
        return []
    return [descriptor] if descriptor >= 0 else []
