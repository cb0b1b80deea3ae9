"""Gemini CLI's command line and folders."""

import os
from contextlib import suppress
from glob import escape
from pathlib import Path

import msgspec

from ops_agents.clis.command_line import CommandLine, Grammar
from ops_agents.clis.confinement import ConfinedStart, Confinement
from ops_agents.clis.contract import Cli
from ops_agents.clis.gemini.confined import confined_start
from ops_agents.clis.gemini.hooks import DIALECT
from ops_agents.clis.gemini.stream import GeminiStream
from ops_agents.clis.gemini.transcript import GeminiTranscript
from ops_agents.replies.fields import field, text_at

_SUBCOMMANDS = ("mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma")
_HELP = ("-v", "--version", "-h", "--help")
_HOUSEKEEPING = ("-l", "--list-extensions", "--list-sessions", "--delete-session")
_LAST_BYTES = 4096
_FATAL = "An unexpected critical error occurred:"


class Gemini(Cli):
    """Google's CLI, which is headless with `-p` or on a pipe."""

    name, title = "gemini", "Gemini CLI"
    grammar = Grammar(
        programs="gemini gemini-cli",
        switches="-y --yolo -d --debug -s --sandbox --skip-trust --screen-reader --raw-output",
        dropped="-p --prompt -r --resume --session-id",
        resumes="-r --resume",
    )
    home = "GEMINI_CLI_HOME", ""
    settings = ".gemini/settings.json"
    dialect, stream, transcript = DIALECT, GeminiStream, GeminiTranscript
    why_hooks_are_silent = "Gemini CLI runs none in a folder that it does not trust"

    def prompt_of(self, line: CommandLine) -> str | None:
        """Under the wrapper it writes to a pipe, so it is headless even without `-p`."""
        if line.has(*_HELP, *_HOUSEKEEPING) or any(word in _SUBCOMMANDS for word in line.positional[:1]):
            return None
        return line.value(*DIALECT.headless_words) or " ".join(line.positional)

    def resume_command(self, line: CommandLine, session: str, prompt: str) -> list[str]:
        return [*line.program, *line.kept_options(), "--resume", session, "--prompt", prompt]

    def prepare_to_resume(self, transcript: Path) -> None:
        """Undoes the rewind of a turn that ended without a reply, which would lose all the turn's work.

        That is the file's last record but for a note of the time, so cutting it off restores the session.
        """
        with transcript.open("r+b") as file:
            start = file.seek(max(0, os.fstat(file.fileno()).st_size - _LAST_BYTES))
            kept, rewind, rest = file.read().rpartition(b'\n{"$rewindTo":')
            if rewind and all(line.startswith(b'{"$set":') for line in rest.splitlines()[1:]):
                file.truncate(start + len(kept) + 1)

    def error_in(self, output: str) -> str:
        """It prints that last, in words or as JSON, after a dump in which the error is hard to find."""
        _, found, error = output.rpartition(_FATAL)
        if found:
            return error.partition("\n    at ")[0].strip().removeprefix("[object Object]")
        with suppress(msgspec.DecodeError):
            whole = msgspec.json.decode("{" + f"\n{output}".rpartition("\n{")[2])
            return text_at(field(whole, "error"), "message")
        return ""

    def confined_start(self, wanted: Confinement) -> ConfinedStart:
        return confined_start(wanted)

    def transcript_glob(self, session: str) -> str:
        return f".gemini/tmp/*/chats/session-*{escape(session[:8])}.jsonl"


CLI = Gemini()
