"""Finds the agent CLIs among a command's processes, and their sessions, when no output names them.

The last resort is a transcript that has just begun in the same folder with the same prompt. Two such
sessions that start together can be swapped.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ops_agents.clis.contract import Cli, Environment
from ops_agents.clis.reader import Reader
from ops_agents.clis.registry import cli_run_by
from ops_agents.hooks.spool import CLAIMED, Spool
from ops_agents.legs import joining

_CLOCK_SLACK = 1.0  # The system tells a process's start only roughly.


class Launch:
    """One process of a CLI, whose session is sought."""

    def __init__(
        self, cli: Cli, argv: Sequence[str], environment: Environment, pid: int, began_at: float
    ) -> None:
        self.cli = cli
        self.environment = environment
        self.pid = pid
        self.has_exited = False
        line = cli.parse(argv)
        self.prompt = cli.prompt_of(line)  # None if it starts no headless session.
        self._resumes = line.resumes
        self._folder = Path.cwd()
        self._began_at = began_at
        self._others: set[Path] = set()  # Transcripts that cannot be this one's.

    def session(self, claims: Spool, known: str) -> str:
        """The session's id, or "" while that is not known. `known` is one that its stream or hooks gave."""
        processes = self._read_processes()
        self.has_exited = not processes
        if known:
            return known
        with suppress(psutil.Error):
            if processes and (shown := self.cli.session_of(self.environment, processes)) is not None:
                # A process that resumes may first show a provisional id, which never gets a transcript.
                return shown if shown and self.cli.transcripts(self.environment, shown) else ""
        return "" if self.prompt is None else self._guess(self.prompt, claims)

    def _read_processes(self) -> list[psutil.Process]:
        """Also notes the CLI's folder and environment, which a launcher may have changed."""
        processes = _tree(self.pid)
        for process in processes:
            with suppress(psutil.Error):
                if cli_run_by(process.cmdline()) is self.cli:
                    self.environment, self._folder = process.environ(), Path(process.cwd())
        return processes

    def _guess(self, prompt: str, claims: Spool) -> str:
        """The session in its folder that has since had its prompt, which a CLI may have expanded."""
        readers = list(self._candidates())
        matching = [reader for reader in readers if prompt.strip() in reader.prompt]
        for reader in matching or (readers if self.has_exited else []):
            if claims.mark(CLAIMED, reader.session) or self._resumes:
                return reader.session
        return ""

    def _candidates(self) -> Iterator[Reader]:
        for path in self.cli.transcripts(self.environment, since=self._began_at):
            if path in self._others:
                continue
            reader = self.cli.follow(path).read_through()
            is_older = (reader.first_at or self._began_at) < self._began_at and not self._resumes
            if is_older or reader.attended or (reader.folder and not self._is_in(reader.folder)):
                self._others.add(path)
            elif reader.ending and (reader.ending.at or 0) >= self._began_at:
                yield reader

    def _is_in(self, folder: str) -> bool:
        return os.path.realpath(folder) == os.path.realpath(self._folder)


def launches_below(pid: int, run: str, known: set[int]) -> Iterator[Launch]:
    """The CLIs that a script or an agent has started for this run, apart from the `known` ones."""
    clis = set(known)
    for process in _tree(pid):
        with suppress(psutil.Error):
            if process.pid not in clis and (cli := cli_run_by(argv := process.cmdline())):
                clis.add(process.pid)
                is_relaunch = process.ppid() in clis
                if not is_relaunch and (environment := process.environ()).get(joining.RUN_ID, run) == run:
                    yield Launch(cli, argv, environment, process.pid, process.create_time() - _CLOCK_SLACK)


def _tree(pid: int) -> list[psutil.Process]:
    """Parents before their children. Empty once the process has exited."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return [process, *process.children(recursive=True)]
    return []
