"""A pseudo-terminal that stands in for the real one as a command's output.

The real one stays the command's input and its /dev/tty. But programs also ask their output for its size, set
modes on it as curses does, and read keys from it as less does.
"""

# pathlib is slow to import.
# ruff: noqa: PTH115, PTH208

import fcntl
import os
import select
import signal
import sys
import termios

from ops_agents.keeper.standing import standing_of

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any

    Modes = list[Any]

_OUTPUT_FLAGS, _LOCAL_FLAGS = 1, 3
_TIOCGPTPEER = 0x5441


def stand_in_for(real: int) -> tuple[int, int]:
    """Its master, and the end for the command. Raises OSError."""
    try:
        modes, size = termios.tcgetattr(real), _size(real)
        master, slave = os.openpty()
        _set_stand_in(slave, modes)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, size)
    except termios.error as error:
        raise OSError(*error.args) from error
    return master, slave


class TerminalMirror:
    """Keeps the two terminals alike. Made in the process group of the job."""

    def __init__(self, master: int, real: int) -> None:
        self._master, self._real, self._job = master, real, os.getpgrp()
        self._modes = termios.tcgetattr(master)
        self._size = _size(master)

    def update(self) -> None:
        try:
            self._copy_size()
            if (modes := termios.tcgetattr(self._master)) != self._modes and self._is_in_front():
                self._copy_modes(modes)
            if select.select([self._real], [], [], 0)[0] and self._awaits_keys() and self._is_in_front():
                os.write(self._master, os.read(self._real, 1024))
        except (OSError, termios.error):  # It has hung up, which the next write will show.
            return

    def _copy_size(self) -> None:
        if (size := _size(self._real)) != self._size:
            self._size = size
            fcntl.ioctl(self._master, termios.TIOCSWINSZ, size)
            os.killpg(
                self._job, signal.SIGWINCH
            )  # At the terminal's own signal, it may have read the old size.

    def _copy_modes(self, modes: "Modes") -> None:
        real = [*modes]
        real[_OUTPUT_FLAGS] |= termios.tcgetattr(self._real)[_OUTPUT_FLAGS] & termios.OPOST
        termios.tcsetattr(self._real, termios.TCSANOW, real)
        if modes[_OUTPUT_FLAGS] & termios.OPOST:
            _set_stand_in(self._master, modes)
        self._modes = modes

    def _awaits_keys(self) -> bool:
        """Whether a process is reading from the stand-in."""
        takes_single_keys = not self._modes[_LOCAL_FLAGS] & termios.ICANON
        if sys.platform != "linux":
            return takes_single_keys
        slave = fcntl.ioctl(self._master, _TIOCGPTPEER, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            os.read(slave, 0)  # It takes nothing, but cannot begin while another read is under way.
            return takes_single_keys and _is_an_input(os.ttyname(slave))
        except BlockingIOError:
            return True
        finally:
            os.close(slave)

    def _is_in_front(self) -> bool:
        """Outside the terminal's session, nothing else keeps us from disturbing the job in the foreground."""
        if not (parent := standing_of(os.getppid())):
            return True
        return parent["front"] in (parent["group"], -1)


def _is_an_input(terminal: str) -> bool:
    """Vim makes it its standard input once that has been read, and polls it rather than reads."""
    return any(_link(f"/proc/{name}/fd/0") == terminal for name in os.listdir("/proc") if name.isdecimal())


def _link(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""


def _set_stand_in(descriptor: int, modes: "Modes") -> None:
    """The real terminal processes the output, which must not be done twice."""
    unprocessed = [*modes]
    unprocessed[_OUTPUT_FLAGS] &= ~termios.OPOST
    termios.tcsetattr(descriptor, termios.TCSANOW, unprocessed)


def _size(terminal: int) -> bytes:
    return fcntl.ioctl(terminal, termios.TIOCGWINSZ, bytes(8))
