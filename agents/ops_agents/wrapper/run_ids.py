"""A run id of the user's choice. The rules can tell its uses apart only if one agent's take turns."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ops_agents.hooks.spool import RUN_IDS, Spool
from ops_agents.joining import new_run_id
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_bus.warning import warn_once


@contextmanager
def reserved(run_id: str | None, agent: str) -> Iterator[str]:
    """That id, or a new one if none was chosen, or if on this host it is in use or is another agent's."""
    with ExitStack() as stack:
        trouble = ""
        if run_id:
            with suppress(OSError):  # With no home to write in, the command must still run.
                trouble = _reserve(run_id, agent, stack)
        chosen = run_id if run_id and not trouble else new_run_id()
        if trouble:
            warn_once("run id", f"the run id {run_id!r} {trouble}, so this run is {chosen}")
        yield chosen


def _reserve(run_id: str, agent: str, stack: ExitStack) -> str:
    """What is wrong with the id, or ""."""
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
