"""The caller's hold on a command under its keeper."""

import marshal
import math
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import ops_bus
from ops_agents.keeper import descriptors, main
from ops_agents.keeper.relay import Route
from ops_agents.legs.joining import FAMILY

if TYPE_CHECKING:
    from ops_agents.keeper.family import Family

Word = str | os.PathLike[str]


class Inheritance(NamedTuple):
    """The signals that our own caller has left ignored or blocked, for a command that takes our place."""

    ignored: Collection[int] = ()
    blocked: Collection[int] = ()


class Limit(NamedTuple):
    """When and how the keeper ends the command if we have died, as `Family.end` does."""

    seconds: float = math.inf
    first: int = signal.SIGTERM
    grace: float = 0


class ScribeOrders(NamedTuple):
    """The arguments of `scribe.main`."""

    inlets: list[list[int]]
    done: int
    settings: Mapping[str, object]

    @property
    def descriptors(self) -> list[int]:
        return [self.done, *(each for inlet in self.inlets for each in inlet)]


class KeptCommand:
    """A command that has been started. `streams` maps its standard streams to our descriptors.

    With `in_our_place` it gets our process group, terminal and other descriptors. Otherwise it has a session
    of its own. If we die, its keeper enforces the `limit`, and then removes `folder`. Raises OSError or
    ValueError.
    """

    def __init__(
        self,
        argv: Sequence[Word],
        env: Mapping[str, str],
        streams: Mapping[int, int],
        *,
        cwd: Word | None = None,
        routes: Sequence[Route] = (),
        scribe: ScribeOrders | None = None,
        in_our_place: Inheritance | None = None,
        limit: Limit,
        folder: str = "",
    ) -> None:
        self.pid = 0  # Until the keeper has said.
        self.code: int | None = None  # Or minus the fatal signal. It stays None if the keeper was killed.
        self.own_signals: set[int] = set()  # That it has sent to its whole group, as by `kill 0`.
        self._program, self._mark = os.fspath(argv[0]) if argv else "", os.urandom(8).hex()
        self._adopts, self._has_keeper = False, True
        self._relays: list[int] = []
        self._unread = b""
        ignored, blocked = in_our_place or Inheritance()
        private = [*streams.values(), *(each for route in routes for each in route)]
        private += scribe.descriptors if scribe else []
        command = {
            "argv": [_encoded(word) for word in argv or [""]],
            "env": {
                _encoded(name, "="): _encoded(value) for name, value in {**env, FAMILY: self._mark}.items()
            },
            "streams": dict(streams),
            "ignored": list(map(int, ignored)),
            "blocked": list(map(int, blocked)),
            "own_session": not in_our_place,
        }
        orders = {
            "command": command,
            "routes": list(routes),
            "scribe": scribe and {"inlets": scribe.inlets, "done": scribe.done, **scribe.settings},
            "bus": str(Path(ops_bus.__file__).parents[1]),
            "private": [each for each in private if each > 2],
            "leads_job": bool(in_our_place) and os.getpgrp() == os.getpid(),
            "limit": (time.monotonic() + limit.seconds, int(limit.first), float(limit.grace)),
            "folder": folder,
            "mark": self._mark,
            "path": sys.path,
        }
        self._line, self._keeper = _start_keeper(private, cwd, in_our_place=bool(in_our_place))
        with suppress(OSError):  # It shows as a keeper that says nothing.
            self._line.sendall(marshal.dumps(orders))

    def has_started(self, within: float | None = 0) -> bool:
        """Raises OSError if it cannot start."""
        while not self.pid and self._listen(within):
            if not self._has_keeper and not self.pid:
                raise ChildProcessError(0, "its keeper process did not start")
        return bool(self.pid)

    def has_exited(self, within: float = 0) -> bool:
        """Raises OSError if it cannot start."""
        if self.has_started(within) and self.code is None:
            self._listen(within)
        if self._has_keeper or self.code is not None:
            return self.code is not None
        time.sleep(within)
        return self.pid not in (each.pid for each in self.family().members())

    def pass_on(self, number: int) -> None:
        """Gives it a signal that we got, unless that has reached it too."""
        with suppress(OSError):
            if self._has_keeper:
                self._line.send(bytes([number]))
            else:
                os.kill(self.pid, number)

    def wake_us_with_it(self) -> None:
        """Before we stop because it has stopped."""
        with suppress(OSError):
            self._line.send(bytes([main.WAKE_ME]))

    def family(self) -> "Family":
        from ops_agents.keeper.family import Family  # psutil is slow to import.

        adopter = self._keeper.pid if self._adopts and self._keeper.poll() is None else None
        return Family(self.pid if self.code is None else None, self._mark, adopter, self._relays)

    def release(self) -> None:
        """Leaves what still runs to itself."""
        self._keeper.kill()
        self._keeper.wait()
        self._line.close()

    def _listen(self, seconds: float | None) -> bool:
        """Whether there was news."""
        poll = select.poll()
        poll.register(self._line, select.POLLIN)
        if not self._has_keeper or not poll.poll(None if seconds is None else seconds * 1000):
            return False
        news = b""
        with suppress(ConnectionError):
            news = self._line.recv(4096)
        self._has_keeper = bool(news)
        *reports, self._unread = (self._unread + news).split(b"\n")
        for word, *numbers in map(bytes.split, reports):
            first, *rest = map(int, numbers)
            if word == b"failed":
                raise OSError(first, os.strerror(first), self._program)
            if word == b"started":
                self.pid, self._adopts, self._relays = first, bool(rest[0]), rest[1:]
            elif word == b"own":
                self.own_signals.add(first)
            else:
                self.code = first
        return True


def _start_keeper(
    passed: list[int], cwd: Word | None, *, in_our_place: bool
) -> tuple[socket.socket, subprocess.Popen[bytes]]:
    ours, theirs = socket.socketpair()
    # Its command line names no folder of ours, or `pkill -f ops-console` would pass for a signal to the job.
    argv = [os.path.realpath(sys.executable), "-BSPc", f"from {main.__name__} import main; main()"]
    standard = None if in_our_place else subprocess.DEVNULL
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        with theirs:
            return ours, subprocess.Popen(
                [*argv, str(theirs.fileno())],
                cwd=cwd,
                env=os.environ | {"PYTHONPATH": str(Path(main.__file__).parents[2])},
                stdin=standard,
                stdout=standard,
                stderr=standard,
                pass_fds=[theirs.fileno(), *passed, *(descriptors.inherited() if in_our_place else ())],
                start_new_session=not in_our_place,
            )
    except BaseException:
        ours.close()
        raise
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _encoded(word: Word, *forbidden: str) -> bytes:
    if bad := [each for each in ("\0", *forbidden) if each in os.fspath(word)]:
        raise ValueError(f"{bad[0]!r} cannot stand in an argument or a variable")
    return os.fsencode(word)
