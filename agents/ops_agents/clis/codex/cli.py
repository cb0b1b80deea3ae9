"""Codex's command line and folders."""

import re
from collections.abc import Sequence
from glob import escape

import psutil

from ops_agents.clis.codex.confined import confined_start
from ops_agents.clis.codex.hooks import DIALECT
from ops_agents.clis.codex.stream import CodexStream
from ops_agents.clis.codex.transcript import CodexTranscript
from ops_agents.clis.command_line import CommandLine, Grammar
from ops_agents.clis.confinement import ConfinedStart, Confinement
from ops_agents.clis.contract import Cli, Environment

_ROLLOUT = re.compile(r"/rollout-[\dT-]{19}-([\w-]+)\.jsonl$")


class Codex(Cli):
    """OpenAI's CLI, which is headless with `exec`."""

    name, title = "codex", "Codex"
    grammar = Grammar(
        programs="codex",
        switches="--json --experimental-json --full-auto --yolo --oss --search --ephemeral "
        "--skip-git-repo-check --dangerously-bypass-approvals-and-sandbox --dangerously-bypass-hook-trust "
        "--ignore-user-config --ignore-rules --last --all",
        lists="-i --image",
        dropped="-i --image --last --all",
        resumes="resume fork",
    )
    home = "CODEX_HOME", ".codex"
    settings = "hooks.json"
    dialect, stream, transcript = DIALECT, CodexStream, CodexTranscript
    after_attaching = "Codex skips new hooks until you trust them: start it and type /hooks."
    why_hooks_are_silent = "Codex skips hooks until you trust them: start it and type /hooks"

    def prompt_of(self, line: CommandLine) -> str | None:
        match line.positional:
            case ["exec" | "e", *words] if not line.has("-h", "--help"):
                return "".join(words[-1:]).removesuffix("-")
        return None

    def resume_command(self, line: CommandLine, session: str, prompt: str) -> list[str]:
        if line.has("--ephemeral") or line.positional[1:2] == ["review"]:
            return []
        return [*line.program, *line.kept_before, "exec", *line.kept_after, "resume", session, prompt]

    def confined_start(self, wanted: Confinement) -> ConfinedStart:
        return confined_start(wanted, self._folder(wanted.environment) / "config.toml")

    def transcript_glob(self, session: str) -> str:
        return f"sessions/*/*/*/rollout-*{escape(session)}.jsonl"

    def session_of(self, environment: Environment, processes: Sequence[psutil.Process]) -> str:
        """Codex keeps a rollout open. Ids rise with time, so the least is not a subagent's."""
        names = (_ROLLOUT.search(file.path) for process in processes for file in process.open_files())
        return min((name[1] for name in names if name), default="")


CLI = Codex()
