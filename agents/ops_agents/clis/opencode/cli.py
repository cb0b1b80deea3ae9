"""OpenCode's command line and folders."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ops_agents.clis.command_line import CommandLine, Grammar
from ops_agents.clis.confinement import ConfinedStart, Confinement
from ops_agents.clis.contract import Cli, Environment
from ops_agents.clis.opencode import plugin_file
from ops_agents.clis.opencode.confined import confined_start
from ops_agents.clis.opencode.database import sessions_in
from ops_agents.clis.opencode.hooks import DIALECT, database
from ops_agents.clis.opencode.lent import plugin_variables
from ops_agents.clis.opencode.stream import OpenCodeStream
from ops_agents.clis.opencode.transcript import OpenCodeTranscript, PastSession, SessionTail, unquoted
from ops_agents.clis.tail import Tail


class OpenCode(Cli):
    """A CLI that is headless with `run`. It has a plugin for hooks, and a database for transcripts."""

    name, title = "opencode", "OpenCode"
    grammar = Grammar(
        programs="opencode opencode-ai",
        switches="-c --continue --fork --share --thinking --auto --yolo --dangerously-skip-permissions "
        "-i --interactive --mini --pure --print-logs -h --help -v --version",
        lists="-f --file",
        dropped="-c --continue -s --session --fork --command -f --file --title",
        resumes="-c --continue -s --session",
    )
    home = "XDG_CONFIG_HOME", ".config"
    settings = f"opencode/plugins/{plugin_file.NAME}"
    dialect, stream, transcript = DIALECT, OpenCodeStream, OpenCodeTranscript
    why_hooks_are_silent = "--pure and OPENCODE_PURE turn plugins off; use `ops-console run` there"

    def prompt_of(self, line: CommandLine) -> str | None:
        match line.positional:
            case ["run", *words] if not line.has("-h", "--help", "-v", "--version", "--mini"):
                quoted = ('"' + word.replace('"', '\\"') + '"' if " " in word else word for word in words)
                return unquoted(" ".join(quoted))
        return None

    def resume_command(self, line: CommandLine, session: str, prompt: str) -> list[str]:
        return [*line.program, "run", "--session", session, prompt, *line.kept_options()]

    def lent_hook(self, words: Sequence[str], environment: Environment) -> dict[str, str]:
        return plugin_variables(words, environment)

    def confined_start(self, wanted: Confinement) -> ConfinedStart:
        return confined_start(wanted)

    def hook_file(self, path: Path) -> plugin_file.PluginFile:
        return plugin_file.PluginFile(path)

    def transcripts(self, environment: Environment, session: str = "", since: float = 0) -> list[Path]:
        found = sessions_in(Path(database(environment)), since)
        return [path for path in found if session in ("", path.name)]

    def history(self, environment: Environment) -> Path | None:
        return Path(database(environment)) if self.transcripts(environment) else None

    def sessions_in(self, file: Path, on_skip: Callable[[str], None]) -> Iterator[Tail]:
        return (SessionTail(PastSession(path, on_skip)) for path in sessions_in(file, subagents=True))

    def follow(self, transcript: Path) -> Tail:
        return SessionTail(OpenCodeTranscript(transcript))


CLI = OpenCode()
