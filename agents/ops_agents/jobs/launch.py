"""How the sidecar starts a watched run: a job's, a worker's or a reviewer's, each in a new process."""

import asyncio
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryFile

from msgspec.structs import replace

from ops_agents.jobs.commands import CommandRunner
from ops_agents.jobs.host import Host, Job
from ops_agents.legs.endings import inferred_end
from ops_agents.wrapper.plan import LegStart, Plan
from ops_agents.wrapper.plan_file import KeptPlan, as_json
from ops_bus.config.table import CommandLine
from ops_bus.endings import Evidence
from ops_bus.events.jobs import CANNOT_START
from ops_bus.events.runs import LegStarted
from ops_bus.home import Home
from ops_bus.value import Value

# A command line may hold a secret, so it goes by no file, and not by the arguments that all users can list.
VARIABLE = "OPS_LAUNCH"
PROCESS = (sys.executable, "-P", "-m", "ops_agents.jobs.launched")


class Steps(Value):
    """A worker's other commands."""

    before: CommandLine
    verify: CommandLine
    after: CommandLine
    timeout: float


class Launch(Value):
    """All that the process is told."""

    plan: Plan
    run: str
    kept: KeptPlan
    start: LegStart = LegStart()
    bid: str = ""  # That won a start, which must still hold when the process is ready.
    steps: Steps | None = None
    tells_status: bool = False  # Exit as the wrapper would. Otherwise only a fault of ours is above 0.
    home: tuple[str, str] = ("", "")  # The table's `env` may move the folders by which it is found.

    def environment(self, home: Home, runner: CommandRunner) -> dict[str, str]:
        told = as_json(replace(self, home=(str(home.folder), str(home.config))))
        return runner.env | {VARIABLE: told}

    def found_home(self) -> Home:
        return Home(*map(Path, self.home))


def launch(host: Host, what: Launch, runner: CommandRunner, given: bytes = b"") -> Job:
    """In a session of its own: the work goes on when the sidecar stops. Raises OSError or ValueError."""
    with TemporaryFile() as stdin:
        stdin.write(given)
        stdin.seek(0)
        process = subprocess.Popen(
            PROCESS,
            cwd=runner.cwd,
            env=what.environment(host.home, runner),
            stdin=stdin,
            stdout=subprocess.DEVNULL,  # The wrapper keeps it.
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    return _reap(host, what, process)


async def _reap(host: Host, what: Launch, process: subprocess.Popen[bytes]) -> None:
    while (status := process.poll()) is None:
        await asyncio.sleep(0.05)
    if status > 0:  # Never the command's own status.
        why = f"its wrapper exited with status {status}; PYTHONPATH or PYTHONHOME in its env can cause that"
        fail_to_start(host, what.plan.agent, what.run, what.start.number, why)


def fail_to_start(host: Host, agent: str, run: str, leg: int, why: str) -> None:
    """As a run that failed, so that it is told and can be retried like any other."""
    seen = Evidence(witness="exit", sign="crashed", reason=f"{CANNOT_START}: {why}.")
    host.publish(LegStarted(run=run, leg=leg, via="command", host=socket.gethostname()), agent=agent)
    host.publish(inferred_end(run, leg, [seen], 0), agent=agent)
