"""The process of a run that a sidecar has launched. For a worker it is: before, the run, verify, after."""

import asyncio
import json
import os
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.launch import VARIABLE, Launch, Steps
from ops_agents.legs.context import LegContext
from ops_agents.legs.joining import detached
from ops_agents.output.file import remark
from ops_agents.output.folder import file_of
from ops_agents.process import CommandResult
from ops_agents.wrapper import run_command
from ops_agents.wrapper.signals import exit_with
from ops_bus.client.clients import Client
from ops_bus.config.file import config_or_defaults
from ops_bus.config.table import CommandLine
from ops_bus.events.tasks import AttemptEnded, LeaseHeld, Step
from ops_bus.masking import mask
from ops_bus.subjects import Role, Sender

PATIENCE = 3600  # Seconds without a service, after which a lease is left to lapse.
_ASK_EVERY = 0.2


@dataclass
class _Attempt:
    what: Launch
    steps: Steps
    runner: CommandRunner
    client: Client

    def take_all(self) -> AttemptEnded | None:
        """No step starts unless the service has just confirmed the lease."""
        steps, lease = self.steps, self.what.run
        if steps.before and (failure := self._take("before", steps.before)):
            return failure
        if not self._reaches("leased"):
            return None
        try:
            plan = replace(self.what.plan, argv=tuple(self.runner.argv(self.what.plan.argv)))
        except CannotStart as error:
            return AttemptEnded(lease=lease, step="command", error=str(error))
        _run(replace(self.what, plan=plan))
        following: list[tuple[Step, CommandLine]] = [("verify", steps.verify), ("after", steps.after)]
        ended = None
        for step, command in (each for each in following if each[1]):
            if not self._reaches("finishing"):
                return None
            if failure := self._take(step, command):
                return failure
            ended = AttemptEnded(lease=lease, step=step)
        return ended

    def _take(self, step: Step, command: CommandLine) -> AttemptEnded | None:
        result = asyncio.run(self._holding_the_lease(command))
        error = result.error_in_full
        _note(self.what, f"{step}: {error or result.last_words or 'ok'}")
        return AttemptEnded(lease=self.what.run, step=step, error=error) if error else None

    async def _holding_the_lease(self, command: CommandLine) -> CommandResult:
        task, agent = json.loads(os.pread(0, os.fstat(0).st_size, 0)), self.what.plan.agent
        running = asyncio.create_task(self.runner.run(command, self.steps.timeout, task, agent=agent))
        while not running.done():
            self.client.beat(LeaseHeld(lease=self.what.run))
            await asyncio.wait([running], timeout=self.client.config.legs_of(agent).heartbeat)
        return running.result()

    def _reaches(self, state: str) -> bool:
        return _reaches(self.client, state, PATIENCE, "lease", bid=self.what.run)


def _reaches(client: Client, state: str, patience: float, topic: str, **args: Any) -> bool:
    """False once it is over. A run that handed off may go on long after its wrapper's exit."""
    heard = time.monotonic()
    while time.monotonic() - heard < patience and client.home.folder.is_dir():
        if answer := client.ask(topic, **args):
            if answer["state"] in (state, "over"):
                return bool(answer["state"] == state)
            heard = time.monotonic()
        time.sleep(_ASK_EVERY)
    return False


def _note(what: Launch, text: str) -> None:
    """Adds to the run's kept output."""
    home = what.found_home()
    if file := file_of(home, config_or_defaults(home.config).record, what.run):
        file.add(remark(mask(text)))


def _run(what: Launch) -> int:
    context = LegContext(what.found_home())
    return run_command(what.plan, what.run, start=what.start, kept=what.kept, context=context)


def _work(what: Launch) -> int:
    """Returns the wrapper's status, if that was run and nothing else."""
    agent = what.plan.agent
    if not (what.steps or what.bid):
        return _run(what)
    with Client(Sender(Role.AGENT, agent), what.found_home()) as client:
        if what.steps:
            runner = CommandRunner(str(Path.cwd()), detached())
            if ended := _Attempt(what, what.steps, runner, client).take_all():
                client.publish(ended)
            return 0
        # A start that we give up is offered again, so no process need wait out a long outage.
        holds = _reaches(client, "taken", client.config.legs.lost_after, "start", bid=what.bid, agent=agent)
    return _run(what) if holds else 0


def main() -> None:
    what = msgspec.convert(json.loads(os.environ.pop(VARIABLE)), Launch)
    try:
        status = _work(what)
    except Exception:
        _note(what, traceback.format_exc())  # Our own streams lead nowhere.
        raise
    exit_with(status if what.tells_status else 0)


if __name__ == "__main__":
    main()
