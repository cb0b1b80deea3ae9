"""Asks git questions, within a time limit, with no lock and no program that a config names."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

_HARMLESS = (
    *("--no-optional-locks", "--no-pager"),
    *("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}", "-c", "log.showSignature=false"),
)
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}  # A partial clone fetches what it lacks.
_STEERS = re.compile("GIT_(?!CONFIG_)")  # Under a git hook, they name another repository or index.
_FILTERS_OFF = ("clean=", "process=", "required=false")


class NoAnswer(Exception):
    """Git is missing, too slow, or refuses."""


def top_of(folder: Path) -> Path | None:
    """Of the work tree that the folder is in. It starts no process."""
    with suppress(OSError):
        return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
    return None


class Git:
    """The repository at `top`, for `seconds` in all. Its methods raise NoAnswer."""

    def __init__(self, top: Path, seconds: float) -> None:
        self._top, self._deadline = top, time.monotonic() + seconds

    def dirty_files(self) -> list[str]:
        """Those that differ from HEAD, and the untracked that are not ignored. Submodules are not entered."""
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
        return [entry[3:] for entry in self._entries(*self._without_filters(), "status", *options)]

    def head(self) -> str:
        """Empty before the first commit."""
        return self._ask("rev-parse", "--quiet", "--verify", "HEAD", may_find_none=True).strip()

    def tips(self, which: str) -> list[str]:
        return self._ask("rev-parse", which).split()

    def visited_since(self, moment: float) -> set[str]:
        """The commits that this work tree's HEAD has been at. Another work tree's do not count."""
        options = ("--walk-reflogs", "--max-count=1000", "--date=unix", "--format=%H %gd")
        visits = (entry.split(" HEAD@{") for entry in self._entries("log", "-z", *options, "HEAD", "--"))
        return {commit for commit, at in visits if int(at.rstrip("}")) >= int(moment)}

    def commits(self, tips: list[str], known: list[str]) -> list[str]:
        """The id and subject of those that only `tips` lead to, oldest first."""
        revisions = "\n".join([*tips, *(f"^{each}" for each in known)])
        options = ("--reverse", "--topo-order", "--encoding=UTF-8", "--format=%H %s", "--stdin")
        return self._entries("log", "-z", *options, given=revisions)

    def files_in(self, comparisons: list[str]) -> list[str]:
        """Each is a commit's id, and perhaps another's to compare it with in place of its parent."""
        options = ("-z", "-r", "--root", "--no-commit-id", "--name-only", "--no-renames", "--stdin")
        return self._entries("diff-tree", *options, given="\n".join(comparisons))

    def _without_filters(self) -> list[str]:
        """To compare a file that was touched, git would run its filter on it."""
        keys = self._ask("config", "-z", "--name-only", "--get-regexp", r"^filter\.", may_find_none=True)
        filters = {key.rpartition(".")[0] for key in keys.split("\0") if key}
        if any("=" in name for name in filters):
            raise NoAnswer("a filter cannot be turned off")
        return [word for name in filters for setting in _FILTERS_OFF for word in ("-c", f"{name}.{setting}")]

    def _entries(self, *arguments: str, given: str = "") -> list[str]:
        return [entry for entry in self._ask(*arguments, given=given).split("\0") if entry]

    def _ask(self, *arguments: str, given: str = "", may_find_none: bool = False) -> str:
        env = {name: value for name, value in os.environ.items() if not _STEERS.match(name)} | _OFFLINE
        try:
            with subprocess.Popen(
                ["git", *_HARMLESS, *arguments],
                cwd=self._top,
                env=env | {"GIT_CEILING_DIRECTORIES": str(self._top.parent)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            ) as git:
                answer = self._answer_of(git, f"{given}\n".encode() if given else b"")
        except (OSError, subprocess.TimeoutExpired) as error:
            raise NoAnswer(str(error)) from error
        if git.returncode not in (0, int(may_find_none)):
            raise NoAnswer(f"git exited with status {git.returncode}")
        return os.fsdecode(answer)

    def _answer_of(self, git: subprocess.Popen[bytes], given: bytes) -> bytes:
        try:
            return git.communicate(given, timeout=self._deadline - time.monotonic())[0]
        except subprocess.TimeoutExpired:
            os.killpg(git.pid, signal.SIGKILL)
            raise
