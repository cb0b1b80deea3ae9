"""Prepares one start of the ready-made reviewer, and collects its verdict."""

import math
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from ops_agents.clis.confinement import ConfinedStart, Confinement
from ops_agents.clis.registry import CLIS, REVIEWERS
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.reviewer import server
from ops_agents.jobs.reviewer.assignment import ASSIGNMENT_FILE, VERDICT_FILE, Assignment, Verdict, Wants
from ops_agents.jobs.reviewer.checks import environment_for_checks
from ops_agents.legs.joining import new_run_id
from ops_bus.config.schema import Config
from ops_bus.config.work import CommandTable
from ops_bus.home import Home

_CHECKS_SHARE = 0.5  # Of the budget, so that a check that hangs leaves time for a verdict.


class Desk:
    """The reviewer's folder in the home. Making one writes nothing, and raises CannotStart.

    The CLI starts here and not in the folder under review, whose settings, hooks and instructions another
    agent may have written. The path is always the same, since the CLIs keep a project for each.
    """

    def __init__(self, home: Home, config: Config, env: dict[str, str] | None = None) -> None:
        self._home, self._review = home, config.review
        self._folder = home.folder / "reviewer"
        self._start_in, self._scratch = self._folder / "start", self._folder / "scratch"
        # New each time, or a reviewer that outlived its sidecar could give the next one's verdict.
        self._shared = self._folder / new_run_id()
        runner = CommandRunner.of(CommandTable(cwd=self._review.cwd, env=env or {}), home)
        self._reviewed = Path(runner.cwd if self._review.cwd else self._scratch).resolve()
        # A folder that was chosen inside the config's is not hidden by it.
        self._hidden = [each for each in _secrets(home, config) if each not in self._reviewed.parents]
        if self._reviewed in self._hidden:
            raise CannotStart(f"its cwd, {self._reviewed}, holds the watch's own secrets")
        self._start = self._confined(runner)
        self.argv = runner.argv(self._start.argv)
        # OpenCode goes by PWD.
        self.runner = CommandRunner(
            str(self._start_in), {**runner.env, **self._start.variables, "PWD": str(self._start_in)}
        )

    def lay_out(self, wants: Wants) -> Assignment:
        """Clears away the last start, and writes this one's files. Raises OSError."""
        shutil.rmtree(self._home.subfolder(self._folder.name))
        self._home.subfolder(self._folder.name)
        for each in (self._start_in, self._scratch, self._shared):
            each.mkdir()
        for name, text in self._start.files.items():
            (self._start_in / name).parent.mkdir(exist_ok=True)
            (self._start_in / name).write_text(text)
        assignment = Assignment(
            wants=wants,
            folder=str(self._reviewed),
            hidden=tuple(map(str, self._hidden)),
            allow=self._review.allow,
            environment=environment_for_checks(self.runner.env),
            timeout=_CHECKS_SHARE * self._review.budget,
        )
        (self._shared / ASSIGNMENT_FILE).write_bytes(msgspec.json.encode(assignment))
        return assignment

    def verdict(self) -> Verdict | None:
        try:
            return msgspec.json.decode((self._shared / VERDICT_FILE).read_bytes(), type=Verdict)
        except (OSError, msgspec.DecodeError):
            return None

    def _confined(self, runner: CommandRunner) -> ConfinedStart:
        name, timeout = self._review.cli, math.ceil(self._review.budget)
        wanted = Confinement(server.command_for(self._shared), self._review.model, timeout, runner.env)
        try:
            start = CLIS[name].confined_start(wanted) if name in CLIS else None
        except ValueError as error:
            raise CannotStart(str(error)) from None
        if start is None:
            raise CannotStart(f"{name!r} is not one of {', '.join(REVIEWERS)}")
        return start


def _secrets(home: Home, config: Config) -> Iterator[Path]:
    yield from (each.resolve() for each in (home.folder, home.config.parent, home.config))
    for name in (config.bus.creds, config.bus.key, os.environ.get("NATS_CREDS"), os.environ.get("NATS_KEY")):
        if name:
            yield (home.config.parent / Path(name).expanduser()).resolve()
