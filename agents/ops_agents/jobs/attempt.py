"""One attempt at a task, in a process of its own: before, the watched run, verify, after."""

import asyncio
import sys
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.legs.joining import detached
from ops_agents.output.file import remark
from ops_agents.output.folder import file_of
from ops_agents.process import CommandResult
from ops_agents.wrapper import Plan, run_command
from ops_bus.client.clients import Client
from ops_bus.config.file import config_or_defaults
from ops_bus.events.tasks import AttemptEnded, LeaseHeld, Step
from ops_bus.home import Home
from ops_bus.masking import mask
from ops_bus.subjects import Role, Sender
from ops_bus.value import Value

PATIENCE = 3600  # Seconds without a service, after which the lease is left to lapse.
_ASK_EVERY = 0.2


class Assignment(Value):
    """What the sidecar hands to an attempt's process: the lease, the task and the worker's commands."""

    worker: str
    lease: str
    task: dict[str, Any]
    command: list[str]
    before: list[str]
    verify: list[str]
    after: list[str]
    budget: float
    timeout: float

    def run(self, runner: CommandRunner) -> None:
        run_command(
            Plan(agent=self.worker, argv=tuple(runner.argv(self.command)), budget=self.budget), self.lease
        )


@dataclass
class _Steps:
    job: Assignment
    runner: CommandRunner
    client: Client

    def take_all(self) -> AttemptEnded | None:
        """No step starts unless the service has just confirmed the lease."""
        job = self.job
        if job.before and (failure := self._take("before", job.before)):
            return failure
        if not self._reaches("leased"):
            return None
        try:
            job.run(self.runner)
        except CannotStart as error:
            return AttemptEnded(lease=job.lease, step="command", error=str(error))
        following: list[tuple[Step, list[str]]] = [("verify", job.verify), ("after", job.after)]
        ended = None
        for step, argv in (each for each in following if each[1]):
            if not self._reaches("finishing"):
                return None
            if failure := self._take(step, argv):
                return failure
            ended = AttemptEnded(lease=job.lease, step=step)
        return ended

    def _take(self, step: Step, argv: list[str]) -> AttemptEnded | None:
        result = asyncio.run(self._holding_the_lease(argv))
        error = result.error_in_full
        _note(self.job, f"{step}: {error or result.last_words or 'ok'}")
        return AttemptEnded(lease=self.job.lease, step=step, error=error) if error else None

    async def _holding_the_lease(self, argv: list[str]) -> CommandResult:
        running = asyncio.create_task(self.runner.run(argv, self.job.timeout, self.job.task))
        while not running.done():
            self.client.beat(LeaseHeld(lease=self.job.lease))
            await asyncio.wait([running], timeout=self.client.config.legs.heartbeat)
        return running.result()

    def _reaches(self, state: str) -> bool:
        """False once the lease is over. A run that handed off may go on long after its wrapper's exit."""
        heard = time.monotonic()
        while time.monotonic() - heard < PATIENCE and self.client.home.folder.is_dir():
            if answer := self.client.ask("lease", bid=self.job.lease):
                if answer["state"] in (state, "over"):
                    return bool(answer["state"] == state)
                heard = time.monotonic()
            time.sleep(_ASK_EVERY)
        return False


def _note(job: Assignment, text: str) -> None:
    """Adds to the run's kept output."""
    home = Home.find()
    if file := file_of(home, config_or_defaults(home.config).record, job.lease):
        file.add(remark(mask(text)))


def _main(path: Path) -> None:
    job = msgspec.json.decode(path.read_bytes(), type=Assignment)
    path.unlink()  # A command line may hold a secret.
    try:
        _attempt(job)
    except Exception:
        _note(job, traceback.format_exc())  # Our own streams lead nowhere.
        raise


def _attempt(job: Assignment) -> None:
    runner = CommandRunner(str(Path.cwd()), detached())
    if not (job.before or job.verify or job.after):
        job.run(runner)  # How the run ends says it all.
        return
    with Client(Sender(Role.AGENT, job.worker), Home.find()) as client:
        if ended := _Steps(job, runner, client).take_all():
            client.publish(ended)


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
