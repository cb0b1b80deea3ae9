"""What this host can tell of a start before it is ordered, so that a refusal comes at once."""

from ops_agents.jobs.starts import at_work_for
from ops_agents.wrapper.plan_file import read_plan
from ops_bus.client.link import is_shared
from ops_bus.config.agents import AgentTable
from ops_bus.config.file import config_or_defaults
from ops_bus.home import Home
from ops_console.rules.jobs.requests import why_no_job, why_not_again
from ops_console.rules.jobs.rows import Start
from ops_console.rules.runs.rows import PRESUMED, Run
from ops_console.store.record import Record


def why_no_start(home: Home, agent: str) -> str:
    """Nothing, if it may be a job of this host or of another."""
    config = config_or_defaults(home.config)
    if not (is_shared(config) or config.agents.get(agent, AgentTable()).command):
        return why_no_job(agent)
    with Record.at(home.database) as record:
        runs = [record.get(Run, start.run) for start in record.rows(Start, parent=agent, state="begun")]
    return next((_why_busy(run.id) for run in runs if run and run.is_job and run.state in PRESUMED), "")


def _why_busy(run: str) -> str:
    pid = at_work_for([run])
    return (
        f"run {run} has lost its wrapper, but process {pid} is still at work: end that first" if pid else ""
    )


def why_no_rerun(home: Home, run: Run, *, resumes: bool) -> str:
    """Nothing, if the run may be retried or resumed here or on another host."""
    if why := why_not_again(run):
        return why
    if run.state in PRESUMED and (why := _why_busy(run.id)):
        return why
    kept, verb = read_plan(home, run.id), "resumed" if resumes else "retried"
    if run.is_job and (kept or not resumes):
        return why_no_start(home, run.agent)
    if kept:
        why = kept.why_not_again(resumes=resumes)
    elif not is_shared(config_or_defaults(home.config)):
        why = "its command is kept only with its output, and that is gone or was never kept"
    return why and f"run {run.id} cannot be {verb}: {why}"
