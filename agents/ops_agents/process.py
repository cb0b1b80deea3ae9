"""Runs a command to its end, and ends a process group. What is slow to import is imported on use."""

import math
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, Literal, NamedTuple

from ops_bus import credentials

MAX_OUTPUT_BYTES = 16 * 2**20
LAST_WORDS = 500

_LOOK_EVERY = 0.02


class CommandResult(NamedTuple):
    """How a command ended, and what it printed."""

    error: str  # Why it failed, with its last words. Empty if it exited 0.
    output: bytes = b""  # Not masked.
    last_words: str = ""  # The end of its errors, or else of its output. Masked.
    status: int | None = None  # Or minus the fatal signal. None if it did not start, or had to be ended.


async def run(
    argv: Sequence[str | os.PathLike[str]],
    *,
    timeout: float = math.inf,
    stdin: bytes = b"",
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    streams: Literal["apart", "merged", "discarded"] = "apart",
    limit: int = MAX_OUTPUT_BYTES,
    grace: float = 0,
) -> CommandResult:
    """Run it without a shell, and leave nothing of its process group behind.

    It is ended after `timeout`, when a stream passes `limit` bytes, or when the task is cancelled: at once,
    or `grace` seconds after a SIGTERM.
    """
    # Files, since a process that the command leaves behind could hold a pipe open for ever.
    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err:
        given.write(stdin)
        given.seek(0)
        try:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=given,
                stdout=subprocess.DEVNULL if streams == "discarded" else out,
                stderr=err if streams == "apart" else subprocess.STDOUT,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return CommandResult(f"it cannot start: {error}")
        try:
            failure = await _wait(process, timeout, limit, out, err)
            status = process.returncode
        finally:
            _end_with_descendants(process, grace)
        words = _last_words(err, env or os.environ) or _last_words(out, env or os.environ)
        out.seek(0)
        output = out.read(min(_size(out), limit))
        return CommandResult(f"{failure}: {words}" if failure and words else failure, output, words, status)


def end_group(process: subprocess.Popen[bytes], first: int = signal.SIGTERM, grace: float = 0) -> None:
    """Send `first` to the group that the process leads, and kill what is left of it after `grace` seconds.

    It returns as soon as the group is gone, with the process reaped.
    """
    if grace:
        deadline = time.monotonic() + grace
        signal_group(process.pid, first)
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace)
            signal_group(process.pid, signal.SIGTERM)  # A shell starts its background jobs deaf to SIGINT.
        while time.monotonic() < deadline and _group_lives(process.pid):
            time.sleep(_LOOK_EVERY)
    signal_group(process.pid, signal.SIGKILL)
    process.wait()


def signal_group(group: int, number: int) -> None:
    """A group that is gone is no error."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


async def _wait(process: subprocess.Popen[bytes], timeout: float, limit: int, *outputs: IO[bytes]) -> str:
    """Waits until it exits or must be ended, and says what is wrong, if anything."""
    import asyncio

    from ops_bus.formatting import format_duration

    deadline = time.monotonic() + timeout
    while True:
        status = process.poll()
        if any(_size(file) > limit for file in outputs):
            return f"it printed more than the limit of {limit >> 20} MiB"
        if status is not None:
            return f"signal {-status} ended it" if status < 0 else f"exit status {status}" if status else ""
        if time.monotonic() > deadline:
            return f"it was killed at its time-out of {format_duration(timeout)}"
        await asyncio.sleep(_LOOK_EVERY)


def _end_with_descendants(process: subprocess.Popen[bytes], grace: float) -> None:
    """Its group and, if it still runs, also the groups that its descendants have made."""
    import psutil

    groups = set()
    with suppress(psutil.Error):
        for each in psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ():
            with suppress(OSError):
                groups.add(os.getpgid(each.pid))
    end_group(process, signal.SIGTERM, grace)
    for group in groups:
        signal_group(group, signal.SIGKILL)


def _group_lives(group: int) -> bool:
    import psutil

    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE:
                return True
    return False


def _last_words(file: IO[bytes], env: Mapping[str, str]) -> str:
    from ops_agents.intake import ending

    file.seek(max(_size(file) - 32 * LAST_WORDS, 0))
    text = file.read(32 * LAST_WORDS).decode(errors="replace")
    return ending(credentials.without(credentials.credentials_in(env), text).strip(), LAST_WORDS)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
