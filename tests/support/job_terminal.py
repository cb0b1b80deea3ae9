"""A program whose controlling terminal is a pseudo-terminal, so that its keys send signals."""

import os
import signal
import subprocess
import termios
from contextlib import suppress

import psutil

from tests.support.terminal import Terminal


def hearing():
    """For `preexec_fn`. The suite may itself have been started deaf, as a script's background job."""
    for each in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(each, signal.SIG_DFL)


class JobTerminal(Terminal):
    def __init__(self, argv, folder, env):
        self.master, slave = os.openpty()
        self.resize(24, 80)
        process = subprocess.Popen(
            argv, cwd=folder, env=env, preexec_fn=lambda: (hearing(), os.login_tty(slave))
        )
        os.close(slave)
        super().__init__(self.master, process)
        self.shown = b""  # Up to the end of what was last expected.

    def expect(self, text, seconds=60):
        """Each text is sought after the one before."""
        super().expect(text, seconds)
        before, found, self.output = self.output.partition(text.encode())
        self.shown += before + found

    def resize(self, lines, columns):
        termios.tcsetwinsize(self.master, (lines, columns))

    def modes(self):
        return termios.tcgetattr(self.master)

    def hang_up(self):
        os.close(self.master)
        self.master = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            for each in psutil.Process(self.process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        self.process.kill()
        self.process.wait()
        if self.master:
            self.hang_up()
