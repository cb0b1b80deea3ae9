"""The keeper's process. Each command waits for it to start, so it imports little, and no installed package.

It reads its orders from a socket, and after them one byte for each signal to pass on. It reports in lines:
`started PID ADOPTS RELAY...` or `failed ERRNO`, and then `exited CODE`. In between, `own SIGNAL` says that
the command has sent that signal to its own process group.
"""

import errno
import marshal
import os
import select
import signal
import sys
import time

from ops_agents.keeper.descriptors import close_all_but, hold_closed_streams
from ops_agents.keeper.relay import Relay, Route
from ops_agents.keeper.standing import descends_from
from ops_agents.legs.joining import PID

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP)
_PR_SET_CHILD_SUBREAPER = 36
_SAME_SIGNAL_WITHIN = 5.0  # The caller may be this late in asking for a signal that we both got.
_CATCHABLE = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}
_FAULTS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE}
_TRACED = ENDING_SIGNALS if sys.platform == "linux" else ()  # Left pending, so that they tell their sender.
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
    relays = [_start_relay(route) for route in orders["routes"]]
    try:
        pid = _start_command(**orders["command"])
    except OSError as error:
        _report(line, "failed", error.errno)
    else:
        close_all_but(line)  # Or the other end of a pipe would wait for us too.
        os.chdir("/")
        _report(line, "started", pid, int(adopts), *relays)
        keeper = _Keeper(line, pid, leads_job=orders["leads_job"])
        keeper.serve()
        if not keeper.outlast(orders["deadline"]):
            sys.path += orders["path"]
            from ops_agents.keeper.family import Family

            Family(pid, orders["mark"], os.getpid() if adopts else None, relays).end()
    os._exit(0)


class _Keeper:
    """Reaps the command and its orphans, and passes on the signals that have not reached it anyway."""

    def __init__(self, line: int, pid: int, *, leads_job: bool) -> None:
        self._line, self._pid, self._leads_job = line, pid, leads_job
        self._has_exited = False
        self._heard_at: dict[int, float] = {}
        self._heard, wakeup = os.pipe()
        os.set_blocking(self._heard, False)
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
        for each in _CATCHABLE - _FAULTS:
            signal.signal(each, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, _TRACED)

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
                    self._pass_on(number)

    def outlast(self, deadline: float | None) -> bool:
        """Waits for the command's exit. False if the deadline comes first."""
        while not self._has_exited:
            if deadline is not None and time.monotonic() > deadline:
                return False
            self._wait()
        return True

    def _wait(self, *others: int) -> list[int]:
        poll = select.poll()
        for each in (self._heard, *others):
            poll.register(each, select.POLLIN)
        ready = [each for each, _ in poll.poll(_LOOK_EVERY_MS)]
        self._listen()
        self._reap()
        return ready

    def _listen(self) -> None:
        while sys.platform == "linux" and (sent := signal.sigtimedwait(_TRACED, 0)):
            self._heard_at[sent.si_signo] = time.monotonic()
            if descends_from(self._pid, sent.si_pid):
                _report(self._line, "own", sent.si_signo)
        try:
            self._heard_at |= dict.fromkeys(os.read(self._heard, 4096), time.monotonic())
        except BlockingIOError:
            return

    def _reap(self) -> None:
        try:
            while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
                if reaped[0] == self._pid and not self._has_exited:
                    self._has_exited = True
                    self._listen()
                    _report(self._line, "exited", os.waitstatus_to_exitcode(reaped[1]))
        except ChildProcessError:
            return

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


def _start_relay(route: Route) -> int:
    relay = Relay(route)  # Before the command can change its terminal.
    if pid := os.fork():
        return pid
    try:
        os.setsid()  # What ends or stops the job must not cut off output that is still on its way.
        os.chdir("/")
        close_all_but(*route)
        hold_closed_streams()
        relay.run()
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
