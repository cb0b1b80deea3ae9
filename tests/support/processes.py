"""Waiting for what another process does, and starting, freezing and watching one."""

import asyncio
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tests.support.paths import PROGRAMS

PROBE = shlex.join([sys.executable, "-S", str(PROGRAMS / "probe.py")])
APART = f"{PROBE} apart"  # Runs the words that follow in a session of their own.


def eventually(condition, seconds=40, pause=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds}s"
        time.sleep(pause)
    return value


async def eventually_async(condition):
    """`eventually`, while the event loop goes on."""
    return await asyncio.to_thread(eventually, condition)


@contextmanager
def running(command, **options):
    """A process that is killed when the block ends."""
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
