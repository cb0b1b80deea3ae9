"""The start of a wrapped run: its id, and what its caller gets back."""

import fcntl
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ops_agents.hooks.spool import RUN_IDS, Spool
from ops_agents.legs.context import LegContext
from ops_agents.legs.joining import new_run_id
from ops_agents.wrapper.legs import WrappedRun
from ops_agents.wrapper.plan import LegStart, Plan
from ops_agents.wrapper.plan_file import KeptPlan
from ops_agents.wrapper.signals import Signals
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_bus.warning import warn_once

_FIRST_LEG = LegStart()


def run_command(
    plan: Plan,
    run: str | None = None,
    *,
    start: LegStart = _FIRST_LEG,
    kept: KeptPlan | None = None,
    context: LegContext | None = None,
    strict: bool = False,
) -> int:
    """Run a command under watch and return its exit status, or minus the signal that ended it.

    Only the main thread may call this. `kept` is for its private file, if that is not to hold the plan. With
    `strict`, a status of 0 becomes 1 unless the run is done.
    """
    signals = Signals()
    with signals.catching():
        status, outcome = WrappedRun(
            plan, run or new_run_id(), start, kept, signals, context or LegContext()
        ).run()
    # It came after the command's exit, and must still end a shell's loop.
    if signals.ending() == signal.SIGINT:
        return -signal.SIGINT
    return status or int(strict and outcome != "done")


@contextmanager
def reserved(run_id: str | None, agent: str) -> Iterator[str]:
    """Yields the user's run id, or a new one if there is none, or it is in use or another agent's.

    The rules can tell the uses of one id apart only if they are one agent's, and take turns.
    """
    with ExitStack() as stack:
        with suppress(OSError):  # With no home to write in, the command must still run.
            if run_id and (trouble := _reserve(run_id, agent, stack)):
                wanted, run_id = run_id, new_run_id()
                warn_once("run id", f"the run id {wanted!r} {trouble}, so this run is {run_id}")
        yield run_id or new_run_id()


def _reserve(run_id: str, agent: str, stack: ExitStack) -> str:
    """Locks the id until `stack` closes. Returns what is wrong with it, or ""."""
    path = Path(Spool(Home.find().folder).path(RUN_IDS, content_id("run", run_id)))
    file = stack.enter_context(path.open("a+"))
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return "is in use"
    if (owner := path.read_text() or agent) != agent:
        return f"belongs to {owner}"
    path.write_text(agent)
    return ""
