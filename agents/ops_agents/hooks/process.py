"""Finds the CLI's process from its hook, and whether a person attends it."""

# Importing pathlib would take longer than the rest of the hook.
# ruff: noqa: PTH115, PTH123

import os
import sys

from ops_agents.clis.dialect import Dialect

_LAUNCHER_WORDS = 4  # As in `node --option script`.
_SIGINT = 2  # The `signal` module is slow to import.


def agent_pid(parent: str) -> int:
    """The CLI's process id. Our own parent is a shell about to exit, and `parent` is that shell's $PPID."""
    if parent.isdecimal():
        return int(parent)
    if parent:  # Not expanded, so no shell is in between.
        return os.getppid()
    return int(_ps("ppid", os.getppid()))  # fish has no $PPID.


def is_attended(pid: int, dialect: Dialect) -> bool | None:
    """False for a headless session, True for one at a terminal, and None for any other, as in an editor."""
    try:
        words, has_terminal = _from_proc(pid) if sys.platform == "linux" else _from_ps(pid)
    except OSError:
        return None
    if not any(dialect.name.partition("-")[0] in word for word in words[:_LAUNCHER_WORDS]):
        return None  # Some other program runs the hooks, and its words mean something else.
    return False if any(word in dialect.headless_words for word in words) else has_terminal or None


def interrupt_if_headless(pid: int, dialect: Dialect) -> None:
    """Sends SIGINT to a headless CLI. Any other may be serving a person, or several sessions."""
    if is_attended(pid, dialect) is False:
        os.kill(pid, _SIGINT)


def _from_proc(pid: int) -> tuple[list[str], bool]:
    with open(f"/proc/{pid}/cmdline", errors="replace") as file:
        return file.read().split("\0"), os.readlink(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))


def _from_ps(pid: int) -> tuple[list[str], bool]:
    return _ps("args", pid).split(), "?" not in _ps("tty", pid)


def _ps(column: str, pid: int) -> str:
    with os.popen(f"ps -o {column}= -p {pid}") as ps:
        return ps.read()
