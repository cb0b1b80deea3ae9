"""A command from the config: its surroundings, and a time-out that kills."""

import asyncio
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import psutil

from ops_agents import joining
from ops_agents.intake import ending
from ops_bus import credentials
from ops_bus.config.work import CommandTable, words_of
from ops_bus.durations import spoken
from ops_bus.home import HOME_VARIABLE, Home

MAX_OUTPUT_BYTES = 16 * 1024 * 1024
LAST_WORDS = 500

_LOOK_EVERY = 0.02


class Unfit(Exception):
    """The command cannot start on this host."""


class Result(NamedTuple):
    error: str  # Empty if it exited 0.
    output: bytes = b""
    last_words: str = ""  # Masked.


class Workplace(NamedTuple):
    cwd: str
    env: dict[str, str]

    @classmethod
    def of(cls, table: CommandTable, home: Home) -> "Workplace":
        """Raises Unfit."""
        env = joining.detached() | table.env | {credentials.VARIABLE: " ".join(table.credentials)}
        # `ops-console` is found even where its virtual environment is not on the PATH.
        env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), str(Path(sys.executable).parent)])
        if home != Home.find():
            env[HOME_VARIABLE] = str(home.folder)
        if missing := [name for name in table.credentials if not env.get(name, "").strip()]:
            raise Unfit(f"the credential {', '.join(missing)} is not set in the sidecar's environment")
        cwd = home.config.parent / Path(table.cwd).expanduser()
        if not cwd.is_dir():
            raise Unfit(f"its cwd, {cwd}, is not a folder")
        return cls(str(cwd), env)

    def with_variables(self, **variables: str) -> "Workplace":
        return self._replace(env=self.env | variables)

    def argv(self, command: str | Sequence[str]) -> list[str]:
        """Raises Unfit."""
        program, *arguments = words_of(command)
        path = str(self.cwd / Path(program).expanduser()) if "/" in program else program
        if not shutil.which(path, path=self.env["PATH"]):
            raise Unfit(f"{path} is not found, or is not executable")
        return [path, *arguments]

    def without_credentials(self, data: Any) -> Any:
        return credentials.without(credentials.credentials_in(self.env), data)

    async def run(self, command: str | Sequence[str], timeout: float, stdin: bytes = b"") -> Result:
        # Files, since a process that the command leaves behind could hold a pipe open for ever.
        with (
            tempfile.TemporaryFile() as given,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            given.write(stdin)
            given.seek(0)
            try:
                process = subprocess.Popen(
                    self.argv(command),
                    cwd=self.cwd,
                    env=self.env,
                    stdin=given,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
            except (Unfit, OSError, ValueError) as error:
                return Result(f"it cannot start: {error}")
            try:
                trouble = await _watch(process, timeout, out, err)
            finally:
                _kill(process)
            words = self._last_words(err) or self._last_words(out)
            out.seek(0)
            return Result(
                f"{trouble}: {words}" if trouble and words else trouble, out.read(MAX_OUTPUT_BYTES), words
            )

    def _last_words(self, file: IO[bytes]) -> str:
        file.seek(max(_size(file) - 32 * LAST_WORDS, 0))
        text = file.read(32 * LAST_WORDS).decode(errors="replace")
        return ending(self.without_credentials(text).strip(), LAST_WORDS)


async def _watch(process: subprocess.Popen[bytes], timeout: float, *outputs: IO[bytes]) -> str:
    deadline = time.monotonic() + timeout
    while True:
        status = process.poll()
        if any(_size(file) > MAX_OUTPUT_BYTES for file in outputs):
            return f"it printed more than the limit of {MAX_OUTPUT_BYTES >> 20} MiB"
        if status is not None:
            return f"signal {-status} ended it" if status < 0 else f"exit status {status}" if status else ""
        if time.monotonic() > deadline:
            return f"it was killed at its time-out of {spoken(timeout)}"
        await asyncio.sleep(_LOOK_EVERY)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Its whole group and, if it still runs, also the descendants that have left the group."""
    descendants: list[psutil.Process] = []
    if process.returncode is None:
        with contextlib.suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for descendant in descendants:
        with contextlib.suppress(psutil.Error):
            descendant.kill()
    process.wait()


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
