"""Runs a command to its end, and collects its output. What is slow to import is imported on use."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Literal, NamedTuple

from ops_agents.keeper.handle import KeptCommand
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
    """Run it without a shell. After an exit of its own, its background processes are left alone.

    It is ended with all its descendants after `timeout`, when a stream passes `limit` bytes, or when the task
    is cancelled: at once, or `grace` seconds after a SIGTERM.
    """
    env = os.environ if env is None else env
    # Files, since a process that the command leaves behind could hold a pipe open for ever.
    with TemporaryFile() as given, TemporaryFile() as out, TemporaryFile() as err, ExitStack() as stack:
        given.write(stdin)
        given.seek(0)
        sink = stack.enter_context(Path(os.devnull).open("wb")) if streams == "discarded" else out
        files = {0: given.fileno(), 1: sink.fileno(), 2: (err if streams == "apart" else sink).fileno()}
        try:
            command = KeptCommand(argv, env, files, cwd=cwd, timeout=timeout)
            stack.callback(command.release)
            failure, status = await _wait_or_end(command, timeout, grace, limit, out, err)
        except (OSError, ValueError) as error:
            return CommandResult(f"it cannot start: {error}")
        words = _last_words(err, env) or _last_words(out, env)
        output = os.pread(out.fileno(), min(_size(out), limit), 0)
        return CommandResult(f"{failure}: {words}" if failure and words else failure, output, words, status)


async def _wait_or_end(
    command: KeptCommand, timeout: float, grace: float, limit: int, *outputs: IO[bytes]
) -> tuple[str, int | None]:
    """What is wrong, if anything, and the status with which it exited by itself."""
    try:
        trouble = await _wait(command, timeout, limit, *outputs)
    except BaseException:
        with suppress(OSError):
            _end(command, grace)
        raise
    if trouble:
        return trouble + _end(command, grace), command.code
    if (status := command.code) is None:
        return "its exit status could not be learned", None
    return f"signal {-status} ended it" if status < 0 else f"exit status {status}" if status else "", status


async def _wait(command: KeptCommand, timeout: float, limit: int, *outputs: IO[bytes]) -> str:
    """Waits until it exits, or says why it must be ended."""
    import asyncio

    from ops_bus.formatting import format_duration

    deadline = time.monotonic() + timeout
    while True:
        has_exited = command.has_exited()
        if any(_size(file) > limit for file in outputs):
            return f"it printed more than the limit of {limit >> 20} MiB"
        if has_exited:
            return ""
        if time.monotonic() > deadline:
            return f"it was killed at its time-out of {format_duration(timeout)}"
        await asyncio.sleep(_LOOK_EVERY)


def _end(command: KeptCommand, grace: float) -> str:
    """Returns words to add about those that could not be ended."""
    from ops_agents.keeper.family import not_ended

    command.has_started(within=None)
    survivors = command.family().end(grace=grace)
    return f", but {not_ended(survivors)}" if survivors else ""


def _last_words(file: IO[bytes], env: Mapping[str, str]) -> str:
    from ops_agents.intake import ending

    # No seek: a background process may still be writing at the file's offset.
    text = os.pread(file.fileno(), 32 * LAST_WORDS, max(_size(file) - 32 * LAST_WORDS, 0)).decode(
        errors="replace"
    )
    return ending(credentials.without(credentials.credentials_in(env), text).strip(), LAST_WORDS)


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
