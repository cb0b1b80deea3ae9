"""Runs a command to its end, and collects its output. What is slow to import is imported on use."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal, NamedTuple

from ops_agents.keeper.handle import KeptCommand, Limit
from ops_agents.keeper.relay import CHUNK, FINISH
from ops_agents.keeper.tap import Tap
from ops_bus import credentials

MAX_OUTPUT_BYTES = 16 * 2**20
LAST_WORDS = 500

_LOOK_EVERY = 0.02
_END_BYTES = 16 * 1024  # Of each stream. The line that explains a failure is sought in these.


class CommandResult(NamedTuple):
    """How a command ended, and what it printed."""

    error: str  # Why it failed, with the line that explains that. Empty if it exited 0.
    output: bytes = b""  # Not masked.
    last_words: str = ""  # The end of its errors, or else of its output. Masked.
    status: int | None = None  # Or minus the fatal signal. None if it did not start, or had to be ended.
    end: str = ""  # More of that end. Masked.

    @property
    def error_in_full(self) -> str:
        """With its last words beneath, for a worker that has to put it right."""
        if not self.error or self.error.endswith(self.last_words):
            return self.error
        return f"{self.error}\n{self.last_words}"


class _Collected:
    """One stream. Its relay passes it to `nowhere`, so that a process left behind fills nothing."""

    def __init__(self, nowhere: int, limit: int | None) -> None:
        import asyncio

        self.tap = Tap(*os.pipe(), nowhere)
        self.beginning, self.end = bytearray(), b""
        self.is_too_long = False
        self._limit, self._is_whole, self._loop = limit, asyncio.Event(), asyncio.get_running_loop()
        self._loop.add_reader(self.tap.copy, self._read)

    async def finish(self) -> None:
        self.tap.ask(FINISH)
        await self._is_whole.wait()

    def close(self) -> None:
        self._loop.remove_reader(self.tap.copy)
        os.close(self.tap.copy)
        self.tap.hang_up()

    def _read(self) -> None:
        if not (chunk := os.read(self.tap.copy, CHUNK)):
            self._loop.remove_reader(self.tap.copy)
            self._is_whole.set()
        if self._limit is not None:
            room = self._limit - len(self.beginning)
            self.is_too_long |= len(chunk) > room
            self.beginning += chunk[:room]
        self.end = (self.end + chunk)[-_END_BYTES:]


async def run(
    argv: Sequence[str | os.PathLike[str]],
    *,
    timeout: float = math.inf,
    stdin: bytes = b"",
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    streams: Literal["apart", "merged", "discarded"] = "apart",
    limit: int | None = MAX_OUTPUT_BYTES,
    grace: float = 0,
) -> CommandResult:
    """Run it without a shell. After an exit of its own, its background processes are left alone.

    It is ended with all its descendants after `timeout`, when a stream passes `limit` bytes, or when the task
    is cancelled: at once, or `grace` seconds after a SIGTERM. With no `limit`, only its output's end is kept.
    """
    env = os.environ if env is None else env
    with TemporaryFile() as given, Path(os.devnull).open("wb") as nowhere, ExitStack() as stack:
        given.write(stdin)
        given.seek(0)
        try:
            count = {"apart": 2, "merged": 1, "discarded": 0}[streams]
            outputs = [
                stack.enter_context(closing(_Collected(nowhere.fileno(), limit))) for _ in range(count)
            ]
            writers = [each.tap.writer for each in outputs] or [nowhere.fileno()]
            files = {0: given.fileno(), 1: writers[0], 2: writers[-1]}
            routes = [each.tap.route for each in outputs]
            command = KeptCommand(argv, env, files, cwd=cwd, routes=routes, limit=Limit(timeout))
            stack.callback(command.release)
            for each in outputs:
                each.tap.hand_over()
            failure, status = await _wait_or_end(command, timeout, grace, limit, outputs)
        except (OSError, ValueError) as error:
            return CommandResult(f"it cannot start: {error}")
        return _result(failure, status, outputs, env)


def _result(
    failure: str, status: int | None, outputs: list[_Collected], env: Mapping[str, str]
) -> CommandResult:
    ends = [_masked(each.end, env) for each in reversed(outputs)]  # Its errors come first.
    end = next(filter(None, ends), "")
    words = end[-LAST_WORDS:]
    # No line of its own explains why a command was killed.
    explanation = _explanation(ends) if status is not None and status > 0 else ""
    if failure and (detail := explanation or words):
        failure = f"{failure}: {detail}"
    return CommandResult(failure, bytes(outputs[0].beginning) if outputs else b"", words, status, end)


async def _wait_or_end(
    command: KeptCommand, timeout: float, grace: float, limit: int | None, outputs: list[_Collected]
) -> tuple[str, int | None]:
    """What is wrong, if anything, and the status with which it exited by itself."""
    try:
        trouble = await _wait(command, timeout, limit, outputs)
    except BaseException:
        with suppress(OSError):
            _end(command, grace)
        raise
    if trouble:
        trouble += _end(command, grace)
        await _finish(outputs)
        return trouble, command.code
    if (status := command.code) is None:
        return "its exit status could not be learned", None
    return f"signal {-status} ended it" if status < 0 else f"exit status {status}" if status else "", status


async def _wait(command: KeptCommand, timeout: float, limit: int | None, outputs: list[_Collected]) -> str:
    """Waits until it exits, or says why it must be ended."""
    import asyncio

    from ops_bus.formatting import format_duration

    deadline = time.monotonic() + timeout
    while True:
        if has_exited := command.has_exited():
            await _finish(outputs)
        if limit and any(each.is_too_long for each in outputs):
            return f"it printed more than the limit of {limit >> 20} MiB"
        if has_exited:
            return ""
        if time.monotonic() > deadline:
            return f"it was killed at its time-out of {format_duration(timeout)}"
        await asyncio.sleep(_LOOK_EVERY)


async def _finish(outputs: list[_Collected]) -> None:
    for each in outputs:
        await each.finish()


def _end(command: KeptCommand, grace: float) -> str:
    """Returns words to add about those that could not be ended."""
    from ops_agents.keeper.family import not_ended

    command.has_started(within=None)
    survivors = command.family().end(grace=grace)
    return f", but {not_ended(survivors)}" if survivors else ""


def _masked(end: bytes, env: Mapping[str, str]) -> str:
    from ops_agents.intake import ending

    text = end.decode(errors="replace")
    return ending(credentials.without(credentials.credentials_in(env), text).strip(), _END_BYTES)


def _explanation(ends: list[str]) -> str:
    """The most telling line of any stream."""
    from ops_agents.intake import telling_line

    lines = [line for end in ends if (line := telling_line(end))]
    return max(lines, key=lambda line: line.weight).text if lines else ""
