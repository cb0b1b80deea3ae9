"""Finds all the descendants of a command, and ends them."""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

import psutil

from ops_agents.keeper.environments import variables_of
from ops_agents.keeper.standing import threads_of
from ops_agents.legs.joining import FAMILY

_LOOK_EVERY = 0.02
_DIES_WITHIN = 2.0  # Of SIGKILL, unless it is stuck in the kernel.
_NAMED = 5
_TMUX_SERVER = "tmux: server"
_FIRST_PANE = "%0"
_SERVER_QUITS_WITHIN = 0.5  # Of the end of its last session.


class Family:
    """A command and its descendants, but for those that were started detached, as the watch is.

    They are all below the `adopter`. With none, an orphan is known by the `mark` in its environment, or by
    the session that the command leads. `pid` is None once the command has exited.
    """

    def __init__(self, pid: int | None, mark: str, adopter: int | None, relays: Collection[int] = ()) -> None:
        self._pid, self._mark, self._adopter, self._relays = pid, mark, adopter, relays
        self._known: set[psutil.Process] = set()
        self._shared: list[psutil.Process] = []  # As of the last look.
        self._variables: dict[int, dict[str, str]] = {}  # Likewise.

    def members(self) -> list[psutil.Process]:
        """Those that live, with parents before their children."""
        children, self._variables = defaultdict(list), {}
        for process in map(_process, psutil.pids()):
            with suppress(psutil.Error):
                if process:
                    children[process.ppid()].append(process)
        if self._adopter:
            waiting = [each for each in children[self._adopter] if each.pid not in self._relays]
        else:
            waiting = [each for siblings in children.values() for each in siblings if self._is_marked(each)]
        found, self._shared = {}, []
        for process in waiting:
            is_the_command = process.pid == self._pid
            if process.pid in found or (not is_the_command and self._variable(process, FAMILY) == ""):
                continue
            if not is_the_command and self._may_serve_others(process):
                self._shared.append(process)
                waiting += [each for each in children[process.pid] if self._pane_of(each) == _FIRST_PANE]
            else:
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
        survivors = [_name(each) for each in doomed()]
        shared = set(self._shared) if whole else set()
        _wait_until(lambda: not any(map(_lives, shared)), time.monotonic() + _SERVER_QUITS_WITHIN)
        return survivors + [_name(each, ", which others may be using") for each in shared if _lives(each)]

    def _may_serve_others(self, process: psutil.Process) -> bool:
        """A tmux server takes anybody's sessions. Only its first pane is surely its starter's."""
        return _title_of(process) == _TMUX_SERVER or self._pane_of(process) not in (None, _FIRST_PANE)

    def _pane_of(self, process: psutil.Process) -> str | None:
        """In any tmux server but the one that we run in."""
        is_in_another = self._variable(process, "TMUX") not in (None, os.environ.get("TMUX"))
        return self._variable(process, "TMUX_PANE") if is_in_another else None

    def _variable(self, process: psutil.Process, name: str) -> str | None:
        if process.pid not in self._variables:
            self._variables[process.pid] = variables_of(process, FAMILY, "TMUX", "TMUX_PANE", is_ours=True)
        return self._variables[process.pid].get(name)

    def _is_marked(self, process: psutil.Process) -> bool:
        with suppress(OSError):
            is_or_follows_it = self._pid in (process.pid, os.getsid(process.pid))
            if is_or_follows_it or process in self._known:
                return True
            return variables_of(process, FAMILY, is_ours=False).get(FAMILY) == self._mark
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
        # Linux shows it as a zombie as soon as its first thread has exited.
        return process.status() != psutil.STATUS_ZOMBIE or len(threads_of(process.pid)) > 1
    return False


def _title_of(process: psutil.Process) -> str:
    with suppress(psutil.Error):
        return process.name()
    return ""


def _group_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getpgid(pid)
    return None


def _name(process: psutil.Process, remark: str = "") -> str:
    return f"process {process.pid} ({_title_of(process) or 'unnamed'}{remark})"
