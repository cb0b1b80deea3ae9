"""The keeper's process. Each command waits for it to start, so it imports little, and no installed package.

It reads its orders from a socket, and after them one byte for each signal to pass on, or `WAKE_ME`.
It reports in lines: `started PID ADOPTS HELPER...` or `failed ERRNO`, and then `exited CODE`. In between,
`own SIGNAL` says that the command or a descendant has sent that signal to its own process group.
"""

import errno
import fcntl
import marshal
import os
import select
import signal
import sys
import time

from ops_agents.keeper.descriptors import close_all_but, hold_closed_streams, lowered
from ops_agents.keeper.relay import Relay, Route
from ops_agents.keeper.senders import Senders
from ops_agents.keeper.standing import standing_of
from ops_agents.legs.joining import PID

TYPE_CHECKING = False  # `typing` is slow to import.
if TYPE_CHECKING:
    from typing import Any

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP)
WAKE_ME = 0  # The caller is about to stop, because the command has stopped.
_PR_SET_CHILD_SUBREAPER = 36
_SAME_SIGNAL_WITHIN = 5.0  # The caller may be this late in asking for a signal that we both got.
_CATCHABLE = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
_FAULTS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE}
_LOOK_EVERY_MS = 1000


def main() -> None:
    """Begins with every signal blocked."""
    hold_closed_streams()
    line = int(sys.argv[1])
    with open(line, "rb", closefd=False) as file:
        orders = marshal.load(file)
    for each in (line, *orders["private"]):
        os.set_inheritable(each, False)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # Ignored, it would lose the exit status.
    adopts = _adopt_orphans()
    scribe = orders["scribe"]
    helpers = [_start_relay(route, scribe["limits"][0] if scribe else 0) for route in orders["routes"]]
    if scribe:
        helpers += _start_scribe(scribe, orders["bus"])
    lock = _lock(orders["folder"])
    try:
        pid = _start_command(**orders["command"])
    except OSError as error:
        _report(line, "failed", error.errno)
    else:
        close_all_but(line, *lock)  # Or the other end of a pipe would wait for us too.
        os.chdir("/")
        _report(line, "started", pid, int(adopts), *helpers)
        deadline, first, grace = orders["limit"]
        keeper = _Keeper(line, pid, deadline, leads_job=orders["leads_job"])
        keeper.serve()
        if not keeper.outlast():
            sys.path += orders["path"]
            from ops_agents.keeper.family import Family

            Family(pid, orders["mark"], os.getpid() if adopts else None, helpers).end(first, grace)
        if orders["folder"]:
            import shutil

            shutil.rmtree(orders["folder"], ignore_errors=True)
    os._exit(0)


class _Keeper:
    """Reaps the command and its orphans, and passes on the signals that have not reached it anyway."""

    def __init__(self, line: int, pid: int, deadline: float, *, leads_job: bool) -> None:
        self._line, self._pid, self._deadline, self._leads_job = line, pid, deadline, leads_job
        self._has_exited = self._caller_waits = False
        self._senders = Senders(ENDING_SIGNALS)
        self._heard_at: dict[int, float] = {}
        self._heard, wakeup = os.pipe()
        os.set_blocking(self._heard, False)
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        for each in _CATCHABLE - _FAULTS:
            signal.signal(each, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._senders.traced)

    def serve(self) -> None:
        """Until the caller is gone."""
        while True:
            if self._line in self._wait(self._line):
                try:
                    numbers = os.read(self._line, 256)
                except OSError:
                    return
                if not numbers:
                    return
                self._listen()
                for number in numbers:
                    self._caller_waits = number == WAKE_ME
                    if number != WAKE_ME:
                        self._pass_on(number)
            if self._caller_waits:
                self._wake_caller()

    def outlast(self) -> bool:
        """Waits for the command's exit. False if the deadline comes first."""
        while not self._has_exited:
            if time.monotonic() > self._deadline:
                return False
            self._wait()
        return True

    def _wait(self, *others: int) -> list[int]:
        poll = select.poll()
        for each in (self._heard, *self._senders.alarms, *others):
            poll.register(each, select.POLLIN)
        ready = [each for each, _ in poll.poll(_LOOK_EVERY_MS)]
        self._listen()
        self._reap()
        return ready

    def _listen(self, just_reaped: int = 0) -> None:
        for number, is_own in self._senders.take(just_reaped):
            self._heard_at[number] = time.monotonic()
            if is_own:
                _report(self._line, "own", number)
        try:
            self._heard_at |= dict.fromkeys(os.read(self._heard, 4096), time.monotonic())
        except BlockingIOError:
            return

    def _reap(self) -> None:
        try:
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                self._listen(reaped[0])
                if reaped[0] == self._pid and not self._has_exited:
                    self._has_exited = True
                    _report(self._line, "exited", os.waitstatus_to_exitcode(reaped[1]))
        except ChildProcessError:
            return

    def _wake_caller(self) -> None:
        """Whoever continues or kills the command by its id does not know that the caller has stopped too."""
        goes_on = self._has_exited or not standing_of(self._pid).get("stopped")
        is_due = time.monotonic() > self._deadline
        if (goes_on or is_due) and standing_of(caller := os.getppid()).get("stopped"):
            self._heard_at[signal.SIGCONT] = time.monotonic()
            os.kill(caller, signal.SIGCONT)

    def _pass_on(self, number: int) -> None:
        """Nothing in a signal says that it went to a whole process group, but then we have got it too."""
        heard_at = self._heard_at.pop(number, None)
        if self._has_exited:
            return
        try:
            if heard_at is None or time.monotonic() - heard_at > _SAME_SIGNAL_WITHIN:
                os.kill(self._pid, number)
            elif self._leads_job and os.getpgid(self._pid) == self._pid:
                # It has made its own group, as timeout(1) does. In the caller's place, that would be the job.
                os.killpg(self._pid, number)
        except OSError:
            return


def _adopt_orphans() -> bool:
    """Only Linux can."""
    try:
        import ctypes

        return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0)
    except (ImportError, AttributeError, OSError):
        return False


def _lock(folder: str) -> list[int]:
    """Shows other wrappers that it is still in use, even if the caller has died."""
    try:
        fcntl.flock(descriptor := os.open(folder, os.O_RDONLY), fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return []
    return [descriptor]


def _start_relay(route: Route, limit: int) -> int:
    ready, preparing = os.pipe()
    if pid := os.fork():
        os.close(preparing)
        os.read(ready, 1)  # The relay must see its terminal before the command can change that.
        os.close(ready)
        return pid
    try:
        close_all_but(*route, preparing)
        hold_closed_streams()
        relay = Relay(tuple(map(lowered, route)), limit)
        os.setsid()  # What ends or stops the job must not cut off output that is still on its way.
        os.chdir("/")
        os.close(preparing)
        relay.run()
    finally:
        os._exit(0)


def _start_scribe(orders: "dict[str, Any]", bus: str) -> list[int]:
    """Its id, unless it cannot start."""
    keeper = os.getpid()
    try:
        if pid := os.fork():
            os.setpgid(pid, pid)  # Like a relay it leaves the job, but the command does not wait for it.
            return [pid]
    except OSError:
        return []
    try:
        close_all_but(orders["done"], *(each for inlet in orders["inlets"] for each in inlet))
        hold_closed_streams()
        os.chdir("/")
        sys.path.append(bus)
        from ops_agents.output import scribe

        scribe.main(keeper, **orders)
    finally:
        os._exit(0)


def _start_command(
    argv: list[bytes],
    env: dict[bytes, bytes],
    streams: dict[int, int],
    ignored: list[int],
    blocked: list[int],
    own_session: bool,
) -> int:
    (failure, failing), (gate, opening) = os.pipe(), os.pipe()
    if not (pid := os.fork()):
        try:
            os.close(opening)
            os.read(gate, 1)
            if own_session:
                os.setsid()
            else:
                env[PID.encode()] = b"%d" % os.getpid()
            for number, source in streams.items():
                os.dup2(source, number)
            for each in _CATCHABLE:
                signal.signal(each, signal.SIG_IGN if each in ignored else signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
            os.write(failing, bytes([_execute(argv, env)]))
        finally:
            os._exit(127)
    # These may have come before it existed. Behind the gate it still blocks them, so it gets none twice.
    for early in signal.sigpending():
        os.kill(pid, early)
    os.close(opening)
    os.close(failing)
    if said := os.read(failure, 1):
        os.waitpid(pid, 0)
        raise OSError(said[0], os.strerror(said[0]))
    return pid


def _execute(argv: list[bytes], env: dict[bytes, bytes]) -> int:
    """Returns only with an error number. Unlike `os.execvpe`, it gives a script without #! to the shell."""
    name, *arguments = argv
    folders = env.get(b"PATH", os.defpath.encode()).split(b":")
    paths = [name] if b"/" in name else [(folder or b".") + b"/" + name for folder in folders if name]
    worst = errno.ENOENT
    for path in paths:
        try:
            os.execve(path, argv, env)
        except OSError as error:
            if error.errno == errno.ENOEXEC:
                os.execve(b"/bin/sh", [b"/bin/sh", path, *arguments], env)
            if error.errno and error.errno not in (errno.ENOENT, errno.ENOTDIR):
                worst = error.errno
    return worst


def _report(line: int, *words: object) -> None:
    try:
        os.write(line, " ".join(map(str, words)).encode() + b"\n")
    except OSError:  # The caller is gone.
        return
