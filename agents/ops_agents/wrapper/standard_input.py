"""Whether a command that starts afresh can have the same standard input again."""

import fcntl
import os
import select
import stat
import sys
import termios
from contextlib import suppress

from ops_agents.wrapper.following import path_of_descriptor


class StandardInput:
    """A file is read again. What came through a pipe is gone, and a try without it might pass for done."""

    def __init__(self) -> None:
        self._path = ""
        self._offset: int | None = None
        self._is_a_pipe = self._had_data = False
        with suppress(OSError):
            mode = os.fstat(0).st_mode
            self._is_a_pipe = stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)
            if stat.S_ISREG(mode):
                self._offset = os.lseek(0, 0, os.SEEK_CUR)
                self._path = os.path.realpath(os.fsdecode(path_of_descriptor(0)))
            if self._is_a_pipe and _events() and not _unread_bytes():  # Closed and empty, as cron leaves it.
                self._is_a_pipe = False
        self._look()

    def _look(self) -> None:
        """A writer that has closed the pipe since may have written something that the command took."""
        self._had_data = self._had_data or (self._is_a_pipe and bool(_events()))

    @property
    def source(self) -> str | None:
        """The file's path, "" if there is nothing to read, or None if it cannot be read again."""
        self._look()
        return None if self._had_data else self._path

    def rewind(self) -> None:
        if self._offset is not None:
            with suppress(OSError):
                os.lseek(0, self._offset, os.SEEK_SET)


def _events() -> int:
    poll = select.poll()
    poll.register(0, select.POLLIN)
    return next((events for _, events in poll.poll(0)), 0)


def _unread_bytes() -> int:
    return int.from_bytes(fcntl.ioctl(0, termios.FIONREAD, bytes(4)), sys.byteorder)
