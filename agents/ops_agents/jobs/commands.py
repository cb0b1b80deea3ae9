"""Runs a command from the config, in its folder and with its environment."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ops_agents import process
from ops_agents.legs import joining
from ops_agents.process import CommandResult
from ops_bus import credentials
from ops_bus.config.table import words_of
from ops_bus.config.work import CommandTable
from ops_bus.home import HOME_VARIABLE, Home


class CannotStart(Exception):
    """The command cannot start on this host."""


class CommandRunner(NamedTuple):
    """Runs commands in the folder and the environment that one table of the config gives."""

    cwd: str
    env: dict[str, str]

    @classmethod
    def of(cls, table: CommandTable, home: Home) -> "CommandRunner":
        """Raises CannotStart if a credential or the folder is missing."""
        env = joining.detached() | table.env | {credentials.VARIABLE: " ".join(table.credentials)}
        # `ops-console` is found even where its virtual environment is not on the PATH.
        env["PATH"] = os.pathsep.join([env.get("PATH", os.defpath), str(Path(sys.executable).parent)])
        if home != Home.find():
            env[HOME_VARIABLE] = str(home.folder)
        if missing := [name for name in table.credentials if not env.get(name, "").strip()]:
            raise CannotStart(f"the credential {', '.join(missing)} is not set in the sidecar's environment")
        cwd = home.config.parent / Path(table.cwd).expanduser()
        if not cwd.is_dir():
            raise CannotStart(f"its cwd, {cwd}, is not a folder")
        return cls(str(cwd), env)

    def argv(self, command: str | Sequence[str]) -> list[str]:
        """The command's words. Raises CannotStart if its program is not found."""
        program, *arguments = words_of(command)
        path = str(self.cwd / Path(program).expanduser()) if "/" in program else program
        if not shutil.which(path, path=self.env.get("PATH", os.defpath)):
            raise CannotStart(f"{path} is not found, or is not executable")
        return [path, *arguments]

    def without_credentials(self, data: Any) -> Any:
        return credentials.without(credentials.credentials_in(self.env), data)

    async def run(
        self, command: str | Sequence[str], timeout: float, given: object = None, *, agent: str = ""
    ) -> CommandResult:
        """What is `given` goes to its standard input, as a line of JSON. Its commands speak as `agent`."""
        stdin = b"" if given is None else msgspec.json.encode(given) + b"\n"
        try:
            argv = self.argv(command)
        except (CannotStart, ValueError) as error:
            return CommandResult(f"it cannot start: {error}")
        env = self.env | joining.speaking_as(agent)
        return await process.run(argv, timeout=timeout, stdin=stdin, cwd=self.cwd, env=env)
