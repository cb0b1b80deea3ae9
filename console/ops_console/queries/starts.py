"""What this host can tell of a start before it is ordered, so that a refusal comes at once."""

from ops_agents.jobs.starts import is_at_work
from ops_agents.wrapper.plan_file import read_plan
from ops_bus.client.link import is_shared
from ops_bus.config.agents import AgentTable
from ops_bus.config.file import config_or_defaults
from ops_bus.home import Home
from ops_console.rules.jobs.requests import why_not_again
from ops_console.rules.runs.rows import PRESUMED, Run


def why_no_start(home: Home, agent: str) -> str:
    """Nothing, if it may be a job of this host or of another."""
    config = config_or_defaults(home.config)
    if is_shared(config) or config.agents.get(agent, AgentTable()).command:
        return ""
    return f"{agent} is no job: give [agents.{agent}] a command, and run `ops-console config apply`"


def why_no_rerun(home: Home, run: Run, *, resumes: bool) -> str:
    """Nothing, if the run may be retried or resumed here or on another host."""
    if why := why_not_again(run):
        return why
    if run.state in PRESUMED and is_at_work([run.id]):
        return f"run {run.id} has lost its wrapper, but its command is still at work: end that first"
    kept, verb = read_plan(home, run.id), "resumed" if resumes else "retried"
    if run.is_job and (kept or not resumes):
        return why_no_start(home, run.agent)
    if kept:
        why = kept.why_not_again(resumes=resumes)
    elif not is_shared(config_or_defaults(home.config)):
        why = "its command is kept only with its output, and that is gone or was never kept"
    return why and f"run {run.id} cannot be {verb}: {why}"
