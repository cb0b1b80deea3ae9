"""Finds all the descendants of a command, and ends them."""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

import psutil

from ops_agents.legs.joining import FAMILY

_LOOK_EVERY = 0.02
_DIES_WITHIN = 2.0  # Of SIGKILL, unless it is stuck in the kernel.
_NAMED = 5


class Family:
    """A command and its descendants, but for those that were started detached, as the watch is.

    They are all below the `adopter`. With none, an orphan is known by the `mark` in its environment, or by
    the session that the command leads. `pid` is None once the command has exited.
    """

    def __init__(self, pid: int | None, mark: str, adopter: int | None, relays: Collection[int] = ()) -> None:
        self._pid, self._mark, self._adopter, self._relays = pid, mark, adopter, relays
        self._known: set[psutil.Process] = set()

    def members(self) -> list[psutil.Process]:
        """Those that live, with parents before their children."""
        children = defaultdict(list)
        for process in map(_process, psutil.pids()):
            with suppress(psutil.Error):
                if process:
                    children[process.ppid()].append(process)
        if self._adopter:
            waiting = [each for each in children[self._adopter] if each.pid not in self._relays]
        else:
            waiting = [each for siblings in children.values() for each in siblings if self._is_marked(each)]
        found = {}
        for process in waiting:
            if process.pid not in found and (process.pid == self._pid or _mark_of(process) != ""):
                found[process.pid] = process
                waiting += children[process.pid]
        self._known |= set(found.values())
        return [each for each in found.values() if _lives(each)]

    def end(self, first: int = signal.SIGTERM, grace: float = 0, *, whole: bool = True) -> list[str]:
        """Ends them, and names those that could not be ended. Unless `whole`, only the command's group.

        That group gets `first`. Once the command has exited the rest get SIGTERM, and after `grace` SIGKILL.
        """
        groups = {self._pid, self._pid and _group_of(self._pid)} - {None}

        def in_group() -> list[psutil.Process]:
            return [each for each in self.members() if _group_of(each.pid) in groups]

        doomed = self.members if whole else in_group
        if grace:
            deadline = time.monotonic() + grace
            asked = in_group()
            _send(asked, first, signal.SIGCONT)
            _wait_until(lambda: not any(_lives(each) for each in asked if each.pid == self._pid), deadline)
            # A shell starts its background jobs deaf to SIGINT.
            _send((each for each in doomed() if first != signal.SIGTERM or each not in asked), signal.SIGTERM)
            _wait_until(lambda: not doomed(), deadline)
        for _ in range(2):  # One look can miss a process whose parent forks it and exits meanwhile.
            _wait_until(lambda: not _send(doomed(), signal.SIGKILL), time.monotonic() + _DIES_WITHIN)
        return [_name(each) for each in doomed()]

    def _is_marked(self, process: psutil.Process) -> bool:
        with suppress(OSError):
            is_or_follows_it = self._pid in (process.pid, os.getsid(process.pid))
            return is_or_follows_it or process in self._known or _mark_of(process) == self._mark
        return False


def not_ended(survivors: list[str]) -> str:
    """Words for what `end` returned."""
    more = f" and {len(survivors) - _NAMED} more" if len(survivors) > _NAMED else ""
    return f"{', '.join(survivors[:_NAMED])}{more} could not be ended"


def _send(processes: Iterable[psutil.Process], *numbers: int) -> bool:
    """Whether any of them could be signalled. psutil spares a stranger that has since got the same id."""
    has_sent = False
    for process in processes:
        with suppress(psutil.Error):
            for number in numbers:
                process.send_signal(number)
            has_sent = True
    return has_sent


def _wait_until(condition: Callable[[], bool], deadline: float) -> None:
    while not condition() and time.monotonic() < deadline:
        time.sleep(_LOOK_EVERY)


def _process(pid: int) -> psutil.Process | None:
    with suppress(psutil.Error):
        return psutil.Process(pid)
    return None


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _mark_of(process: psutil.Process) -> str | None:
    with suppress(psutil.Error, OSError):
        return process.environ().get(FAMILY)
    return None


def _group_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getpgid(pid)
    return None


def _name(process: psutil.Process) -> str:
    with suppress(psutil.Error):
        return f"process {process.pid} ({process.name()})"
    return f"process {process.pid}"
