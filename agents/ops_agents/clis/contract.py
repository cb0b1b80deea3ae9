"""What the watch must know of an agent CLI. All but its names and its command line is optional."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import psutil

from ops_agents.clis.command_line import CommandLine, Grammar
from ops_agents.clis.dialect import Dialect
from ops_agents.clis.reader import Reader, StreamReader
from ops_agents.clis.settings import HookFile, SettingsFile
from ops_agents.clis.tail import Tail

Environment = Mapping[str, str]


class Cli(ABC):
    name: ClassVar[str]  # As `attach` takes it. Its folder's name, with - for _.
    title: ClassVar[str]
    grammar: ClassVar[Grammar]

    dialect: ClassVar[Dialect | None] = None  # How its hooks speak.
    stream: ClassVar[type[StreamReader] | None] = None  # Reads its standard output.
    transcript: ClassVar[type[Reader] | None] = None  # Reads its record of a session.

    after_attaching = "Sessions that start from now on are watched."
    why_hooks_are_silent = "attach again, and see that nothing turns hooks off"

    # Its command line.

    @abstractmethod
    def prompt_of(self, line: CommandLine) -> str | None:
        """The prompt of a headless session: "" if it comes on standard input, None if this is no session."""

    def resuming(self, line: CommandLine, session: str, prompt: str) -> list[str]:
        """The command line that continues the session with this prompt. Empty if there is none."""
        return []

    def prepare_to_resume(self, transcript: Path) -> None:
        """Called after an execution that the wrapper cut short or will resume. May raise OSError."""
        return

    # Its hooks.

    def settings_file(self, environment: Environment) -> Path:
        """Where `attach` puts the hooks for all of this user's projects."""
        raise NotImplementedError(f"{self.title} has no hooks")

    def attachment(self, path: Path) -> HookFile:
        assert self.dialect
        return SettingsFile(path, self.dialect)

    # Its transcripts.

    def transcripts(self, environment: Environment, session: str = "", since: float = 0) -> list[Path]:
        """The session's transcript, or with no `session` all that have changed `since`. The latest last."""
        return []

    def session_of(self, environment: Environment, processes: Sequence[psutil.Process]) -> str | None:
        """The session at which these processes of one execution work, or "" if they do not show it yet.

        None if this CLI never shows it. May raise psutil.Error.
        """
        return None

    def sessions_in(self, file: Path, on_skip: Callable[[str], None]) -> Iterator[Tail]:
        """For a CLI that keeps all its sessions in one file: each of them, if this is that file."""
        return iter(())

    def follow(self, transcript: Path) -> Tail:
        assert self.transcript
        return Tail(self.transcript(transcript))


def folder_in(environment: Environment, variable: str, default: str) -> Path:
    """The folder that `variable` names, or else `default` in the user's home."""
    home = Path(environment.get("HOME") or Path.home())
    return Path(environment.get(variable) or home / default).expanduser()
