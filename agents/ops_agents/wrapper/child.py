"""Runs a command in the wrapper's place: with its process group, terminal, streams and signals.

What a command can still notice:
- It does not lead its process group, so `kill -- -$$` finds no group.
- SIGPIPE and SIGXFSZ have their default actions even if the caller ignored them, because Python discards
  that setting as it starts. A script can restore it with `trap '' PIPE`.
- An output that is a socket, /dev/null or a shared file becomes a pipe, which has no reader if its relay is
  killed.
- If it closes a standard stream early, the other end sees that only when the wrapper exits.
- An interactive shell has no job control, because its output is not its controlling terminal.
"""

import os
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ops_agents.clis.registry import cli_run_by
from ops_agents.keeper.handle import KeptCommand, Limit
from ops_agents.wrapper.foreground import Foreground
from ops_agents.wrapper.keeping import Keeping
from ops_agents.wrapper.outputs import Outputs
from ops_agents.wrapper.passed_on import PassedOn
from ops_agents.wrapper.signals import Signals

_FILTERS_END_WITHIN = 1.0
_QUIET = 0.1
_LOOK_EVERY = 0.02
_AT_WORK = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


class Child:
    """A running command. `read_line` is given its standard output, until that returns False.

    If we die, it is ended after `seconds`, and then the folder of `notes` is removed.
    """

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        read_line: Callable[[bytes], bool],
        signals: Signals,
        *,
        stdin: bool,
        seconds: float,
        grace: float,
        notes: str,
        keeping: Keeping | None,
    ) -> None:
        self._signals = signals
        self._outputs = outputs = Outputs(argv, read_line, keeping)
        self.tail = outputs.tail
        # A script's background jobs are deaf to SIGINT. The agent CLIs listen for it all the same.
        is_deaf = signal.SIGINT in signals.inheritance.ignored and not cli_run_by(argv)
        self._limit = Limit(seconds, signal.SIGTERM if is_deaf else signal.SIGINT, grace)
        with Path(os.devnull).open("rb") as nothing:
            streams = outputs.streams | ({} if stdin else {0: nothing.fileno()})
            self.command = command = KeptCommand(
                argv,
                env,
                streams,
                routes=outputs.routes,
                scribe=outputs.scribe.orders() if outputs.scribe else None,
                in_our_place=signals.inheritance,
                limit=self._limit,
                folder=notes,
            )
        try:
            command.has_started(within=None)
        except OSError:
            command.release()
            outputs.read_along(list)
            outputs.finish(lambda: False)
            raise
        outputs.read_along(lambda: command.family().members())
        self._foreground = Foreground(command)
        self.descriptors = PassedOn(command.pid)

    def pass_on_signals(self, on_ending: Callable[[signal.Signals], None]) -> None:
        """`on_ending` hears first of one that asks the command to end. If the job is paused, so are we."""
        numbers = self._signals.take()
        if ending := self._signals.ending(numbers):
            self.command.has_exited()  # By now the keeper may have said who sent it.
            on_ending(ending)
        for number in numbers:
            self.command.pass_on(number)
        if self._foreground.is_lent and self.command.code == -signal.SIGINT:
            on_ending(signal.SIGINT)  # Ctrl-C has reached only the command.
        elif self._signals.wants_to_pause:
            self._pause_with_it()
        elif not numbers:
            # Asked first, so that a stop for the terminal is not missed below.
            is_stopped = self._is_stopped()
            if not self._foreground.is_lent:
                self._foreground.lend_if_needed()
            if is_stopped and self._foreground.is_the_jobs:  # By itself, as one that reads Ctrl-Z as a key.
                self._pause_with_it()

    def interrupt(self, *, whole: bool) -> None:
        self.command.family().end(self._limit.first, self._limit.grace, whole=whole)

    def finish(self, give_up: Callable[[], bool]) -> str:
        """Waits until whoever reads our output has taken the rest. Returns why some was lost, or ""."""
        while not self.command.has_exited(within=0.1) and not give_up():
            pass
        self._foreground.take_back()
        self._await_filters()
        return self._outputs.finish(give_up)

    def _await_filters(self) -> None:
        """After `exec > >(ts)`, a script's last lines are still on their way when it exits."""
        began = busy_at = time.monotonic()
        while left := self.command.family().members():
            now = time.monotonic()
            if self.tail.has_grown() or any(_status(each.pid) in _AT_WORK for each in left):
                busy_at = now
            if now - busy_at > _QUIET or now - began > _FILTERS_END_WITHIN:
                return
            time.sleep(_LOOK_EVERY)

    def _pause_with_it(self) -> None:
        if self._is_stopped():
            self._foreground.take_back()
            self.command.wake_us_with_it()
            self._signals.pause()

    def _is_stopped(self) -> bool:
        return _status(self.command.pid) == psutil.STATUS_STOPPED


def _status(pid: int) -> str | None:
    with suppress(psutil.Error):
        return psutil.Process(pid).status()
    return None
