"""Claude Code's command line and folders."""

from collections.abc import Sequence
from contextlib import suppress
from glob import escape

import msgspec
import psutil

from ops_agents.clis.claude_code.confined import confined_start
from ops_agents.clis.claude_code.hooks import DIALECT
from ops_agents.clis.claude_code.stream import ClaudeCodeStream
from ops_agents.clis.claude_code.transcript import ClaudeCodeTranscript
from ops_agents.clis.command_line import CommandLine, Grammar
from ops_agents.clis.confinement import ConfinedStart, Confinement
from ops_agents.clis.contract import Cli, Environment
from ops_agents.replies.fields import text_at


class ClaudeCode(Cli):
    """Anthropic's CLI, which is headless with `-p`."""

    name, title = "claude-code", "Claude Code"
    grammar = Grammar(
        programs="claude claude-code",
        switches="-p --print -c --continue --verbose --bare --safe-mode --fork-session --ide --chrome "
        "--no-chrome --dangerously-skip-permissions --allow-dangerously-skip-permissions "
        "--include-partial-messages --include-hook-events --replay-user-messages --strict-mcp-config "
        "--no-session-persistence --disable-slash-commands --init",
        lists="--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools "
        "--mcp-config --betas --file",
        dropped="-c --continue -r --resume --session-id --fork-session --from-pr",
        resumes="-c --continue -r --resume --from-pr",
    )
    home = "CLAUDE_CONFIG_DIR", ".claude"
    dialect, stream, transcript = DIALECT, ClaudeCodeStream, ClaudeCodeTranscript
    why_hooks_are_silent = "--bare and disableAllHooks turn them off; use `ops-console run` there"

    def prompt_of(self, line: CommandLine) -> str | None:
        return "".join(line.positional[:1]) if line.has(*DIALECT.headless_words) else None

    def resume_command(self, line: CommandLine, session: str, prompt: str) -> list[str]:
        if line.has("--no-session-persistence") or line.value("--input-format") == "stream-json":
            return []
        return [*line.program, "--resume", session, prompt, *line.kept_options()]

    def confined_start(self, wanted: Confinement) -> ConfinedStart:
        return confined_start(wanted)

    def transcript_glob(self, session: str) -> str:
        return f"projects/*/{escape(session) or '*'}.jsonl"

    def session_of(self, environment: Environment, processes: Sequence[psutil.Process]) -> str:
        for process in processes:
            with suppress(OSError, msgspec.DecodeError):
                file = self._folder(environment) / f"sessions/{process.pid}.json"
                return text_at(msgspec.json.decode(file.read_bytes()), "sessionId")
        return ""


CLI = ClaudeCode()
