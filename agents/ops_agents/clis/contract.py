"""The contract of an agent CLI.

A CLI's folder has `cli.py`, whose `CLI` is an instance of a subclass of `Cli`. If it has hooks, `hooks.py`
defines `DIALECT`. The folder is found by itself, and `tests/support/toy_cli/` is a whole example. Each
feature needs these parts, of which only the first is required:

- Its command is recognised: `name`, `title`, `grammar` and `prompt_of`.
- Turns are read from its JSON output: `stream`.
- `run` nudges and resumes it: `resume_command`, and a stream, a transcript or hooks to name the session.
- `import` reads it, and `run` in any output format: `transcript`, `home` and `transcript_glob`. If sessions
  are not JSON Lines files, override `transcripts` and `follow`, as `opencode/` does.
- `attach` and `doctor` know it: `dialect` and `home`.
- It recovers although its records lack the error or the wait: `error_in` and `lent_hook`.
- It can be a reviewer: `confined_start`.

Readers report evidence, and never decide an ending. For a tool call, add a `Call` to `message.calls`, and
later pass its result to `_saw_result`. `_saw_error`, `_saw_limit`, `_saw_denial` and `_saw_compaction` report
the rest. If the records hold a provider's own message, `_parse` hands it to `ops_agents/replies/providers/`.

The agent waits for each hook, so `hooks.py` and `__init__.py` import nothing slow: no `re`, `typing`,
`pathlib` or third party. The hook reads its payload by Claude Code's field names, such as `session_id` and
`hook_event_name`. A program with other names needs a plugin that translates them, as in `opencode/`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import ClassVar

import psutil

from ops_agents.clis.command_line import CommandLine, Grammar
from ops_agents.clis.confinement import ConfinedStart, Confinement
from ops_agents.clis.dialect import Dialect
from ops_agents.clis.reader import Reader
from ops_agents.clis.settings import HookFile, SettingsFile
from ops_agents.clis.stream import StreamReader
from ops_agents.clis.tail import Tail

Environment = Mapping[str, str]


class Cli(ABC):
    """An agent CLI. Only `name`, `title`, `grammar` and `prompt_of` are required.

    A method raises only what its docstring names. `environment` is that of the CLI's own process, where that
    is known, so look there and not in `os.environ`.
    """

    name: ClassVar[str]  # Its folder's name, with - for _. Its dialect and its transcript reader repeat it.
    title: ClassVar[str]  # For messages.
    grammar: ClassVar[Grammar]

    home: ClassVar[tuple[str, str]]  # The variable that names its folder, and the default in the user's home.
    settings: ClassVar[str] = "settings.json"  # In that folder, the file that holds its hooks.
    dialect: ClassVar[Dialect | None] = None  # With this and `home`, it can be attached.
    stream: ClassVar[type[StreamReader] | None] = None  # Reads its standard output.
    transcript: ClassVar[type[Reader] | None] = None  # Reads the files that `transcripts` finds.

    after_attaching = "Sessions that start from now on are watched."  # What `attach` prints.
    why_hooks_are_silent = "attach again, and see that nothing turns hooks off"  # What `doctor` advises.

    def parse(self, argv: Sequence[str]) -> CommandLine:
        return CommandLine(argv, self.grammar)

    @abstractmethod
    def prompt_of(self, line: CommandLine) -> str | None:
        """Returns a headless session's prompt: "" if it comes on standard input, None if this starts none."""

    def resume_command(self, line: CommandLine, session: str, prompt: str) -> list[str]:
        """Returns the command line that continues the session with this prompt, or [] if none can."""
        return []

    def prepare_to_resume(self, transcript: Path) -> None:
        """Repairs a transcript after an execution that was cut short or will be resumed. Raises OSError."""
        return

    def error_in(self, output: str) -> str:
        """Returns the error with which its output ends, if that is one that its records lack."""
        return ""

    def lent_hook(self, words: Sequence[str], environment: Environment) -> dict[str, str]:
        """Returns the variables with which one process runs our hook, attached or not.

        Only for a CLI whose output and records do not tell a wait for a usage limit from a hang.
        """
        return {}

    def confined_start(self, wanted: Confinement) -> ConfinedStart | None:
        """Returns how to start it as a reviewer, or None if its tools cannot be taken away.

        Raises ValueError if the user's settings for it cannot be read.
        """
        return None

    def settings_file(self, environment: Environment) -> Path:
        """Returns where `attach` puts the hooks for all of the user's projects. It need not exist."""
        return self._folder(environment) / self.settings

    def hook_file(self, path: Path) -> HookFile:
        """Returns an editor of that file, by default for JSON with a `hooks` table. Raises OSError."""
        assert self.dialect
        return SettingsFile(path, self.dialect)

    def transcript_glob(self, session: str) -> str:
        """Returns the pattern, in its folder, of this session's transcript. With "", of all sessions'."""
        return ""

    def transcripts(self, environment: Environment, session: str = "", since: float = 0) -> list[Path]:
        """Returns those of `session`, or of all sessions, that have changed `since`. The latest is last."""
        pattern, times = self.transcript_glob(session), {}
        for file in self._folder(environment).glob(pattern) if pattern else ():
            with suppress(OSError):
                times[file] = file.stat().st_mtime
        changed = (file for file in times if times[file] >= since - 1)  # A file's time may lag the clock.
        return sorted(changed, key=times.__getitem__)

    def history(self, environment: Environment) -> Path | None:
        """Returns the folder or file to import for the user's past sessions, if there are any.

        It stops at the first that it finds. Raises OSError.
        """
        if not (pattern := Path(self.transcript_glob(""))).name:
            return None
        folder = self._folder(environment).joinpath(*takewhile(lambda part: "*" not in part, pattern.parts))
        return folder if any(folder.rglob(pattern.name)) else None

    def follow(self, transcript: Path) -> Tail:
        """Returns a tail of one transcript, which need not exist yet. By default it is JSON Lines."""
        assert self.transcript, f"{self.title} finds transcripts, so it needs a reader for them"
        return Tail(self.transcript(transcript))

    def session_of(self, environment: Environment, processes: Sequence[psutil.Process]) -> str | None:
        """Returns the id of the session that these processes run, or "" if they do not show it yet.

        None means that this CLI never shows it, so it is found by folder and prompt. Raises psutil.Error.
        """
        return None

    def sessions_in(self, file: Path, on_skip: Callable[[str], None]) -> Iterator[Tail]:
        """Returns a tail of each session, if `file` is one in which this CLI keeps many. Otherwise none."""
        return iter(())

    def _folder(self, environment: Environment) -> Path:
        variable, default = self.home
        users_home = Path(environment.get("HOME") or Path.home())
        return Path(environment.get(variable) or users_home / default).expanduser()
