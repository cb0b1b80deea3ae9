"""`agents start`, `runs retry` and `runs resume`: ordering a start, and seeing it begin."""

import time

from ops_agents.legs.joining import new_run_id
from ops_bus.events.base import Event
from ops_bus.events.jobs import CANNOT_START, ResumeOrdered, RetryOrdered, StartOrdered
from ops_bus.home import Home
from ops_console.cli.access import find, read, write
from ops_console.cli.errors import Failure
from ops_console.cli.output import print_result, warn
from ops_console.queries.runs import run_view
from ops_console.rules.jobs.rows import Start
from ops_console.rules.runs.rows import Leg, Run

BEGINS_WITHIN = 20.0


def start_job(agent: str) -> None:
    from ops_console.queries.starts import why_no_start

    run = new_run_id()
    _order(StartOrdered(agent=agent, run=run), why_no_start(Home.find(), agent), run, 1, "started")


def start_again(typed: str, *, resumes: bool) -> None:
    from ops_console.queries.starts import why_no_rerun

    old, run = find(Run, typed), new_run_id()
    why_not = why_no_rerun(Home.find(), old, resumes=resumes)
    if resumes:
        _order(ResumeOrdered(run=old.id), why_not, old.id, old.legs + 1, f"resumed as leg {old.legs + 1}")
    else:
        _order(RetryOrdered(of=old.id, run=run), why_not, run, 1, f"started, as a retry of {old.id}")


def _order(event: Event, why_not: str, run_id: str, leg: int, done: str) -> None:
    if why_not:
        raise Failure(why_not)
    if not (write(event) and _has_begun(Leg.id_of(run_id, leg))):
        print_result({"id": run_id, "state": "queued"}, f"{run_id}  queued")
        return
    run = find(Run, run_id)
    if run.reason.startswith(CANNOT_START):
        raise Failure(f"run {run.id} has failed. {run.reason}")
    print_result(run_view(run), f"{run.id}  {done}")


def _has_begun(start_id: str) -> bool:
    deadline = time.monotonic() + BEGINS_WITHIN
    while time.monotonic() < deadline:
        with read() as record:
            start = record.get(Start, start_id)
        if start and start.state == "dropped":
            raise Failure(start.reason)
        if start and start.state in ("begun", "over"):
            return True
        time.sleep(0.05)
    warn("No sidecar has started it yet. If none does, that is an incident. Was the config applied?")
    return False
