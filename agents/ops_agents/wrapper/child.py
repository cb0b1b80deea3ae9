"""Runs a command in the wrapper's place: with its process group, terminal, streams and signals."""

import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ops_agents.clis.registry import cli_run_by
from ops_agents.keeper.handle import KeptCommand
from ops_agents.wrapper.foreground import Foreground
from ops_agents.wrapper.outputs import Outputs
from ops_agents.wrapper.signals import Signals


class Child:
    """A running command. `read_line` is given its standard output, until that returns False."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        read_line: Callable[[bytes], bool],
        signals: Signals,
        *,
        stdin: bool,
    ) -> None:
        self._signals = signals
        self._outputs = outputs = Outputs(argv, read_line)
        self.tail = outputs.tail
        # A script's background jobs are deaf to SIGINT. The agent CLIs listen for it all the same.
        is_deaf = signal.SIGINT in signals.inheritance.ignored and not cli_run_by(argv)
        self._interrupt = signal.SIGTERM if is_deaf else signal.SIGINT
        with Path(os.devnull).open("rb") as nothing:
            streams = outputs.streams | ({} if stdin else {0: nothing.fileno()})
            self.command = command = KeptCommand(
                argv, env, streams, routes=outputs.routes, in_our_place=signals.inheritance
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

    def pass_on_signals(self, on_ending: Callable[[signal.Signals], None]) -> None:
        """`on_ending` hears first of one that asks the command to end. If the job is paused, so are we."""
        numbers = self._signals.take()
        if ending := self._signals.ending(numbers):
            on_ending(ending)
        for number in numbers:
            self.command.pass_on(number)
        if self._foreground.is_lent and self.command.code == -signal.SIGINT:
            on_ending(signal.SIGINT)  # Ctrl-C has reached only the command.
        elif self._signals.wants_to_pause or self._foreground.is_lent:
            if self._is_stopped():
                self._foreground.take_back()
                self._signals.pause()
        elif not numbers:
            self._foreground.lend_if_needed()

    def interrupt(self, grace: float, *, whole: bool) -> None:
        self.command.family().end(self._interrupt, grace, whole=whole)

    def finish(self, give_up: Callable[[], bool]) -> str:
        """Waits until whoever reads our output has taken the rest. Returns why some was lost, or ""."""
        while not self.command.has_exited(within=0.1) and not give_up():
            pass
        self._foreground.take_back()
        return self._outputs.finish(give_up)

    def _is_stopped(self) -> bool:
        with suppress(psutil.Error):
            return psutil.Process(self.command.pid).status() == psutil.STATUS_STOPPED
        return False
