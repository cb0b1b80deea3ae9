"""The actions that start something: a job, and the retry or the resume of a run."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from ops_bus.config.agents import AgentTable
from ops_bus.config.table import words_of
from ops_bus.events.jobs import ResumeOrdered, RetryOrdered, StartOrdered
from ops_bus.masking import mask
from ops_console.kernel import Row
from ops_console.queries.agents import Agent
from ops_console.queries.tries import Retries
from ops_console.rules.incidents import Incident
from ops_console.rules.jobs.requests import why_not_again
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Run
from ops_console.text import one_line
from ops_console.tui.commands.command import Action, Briefing
from ops_console.tui.reading.context import PageContext

R = TypeVar("R", bound=Row)

_LONGEST_COMMAND = 180


def run_behind(row: Row | None, runs: Mapping[str, Run]) -> Run | None:
    """The row itself, or the run that an incident or a failing agent tells of."""
    if isinstance(row, Incident):
        return runs.get(row.run)
    if isinstance(row, Agent) and isinstance(row.about, Run) and row.about.state in BAD_ENDINGS:
        return row.about
    return row if isinstance(row, Run) else None


def _new_id() -> str:
    from ops_agents.legs.joining import new_run_id

    return new_run_id()


def _briefing(rows: Sequence[R], why_not: Callable[[R], str], remark: Callable[[R], list[str]]) -> Briefing:
    """Of several marked rows, those that would be refused are left out."""
    refusals = {row.id: why for row in rows if (why := why_not(row))}
    kept, first = [row for row in rows if row.id not in refusals], next(iter(refusals.values()), "")
    if not kept:
        return Briefing((), refusal=first)
    lines = [] if kept[1:] else remark(kept[0])
    lines += [f"Left out: {len(refusals):,} of the marked, as {first}"] if refusals else []
    return Briefing(kept, "\n".join(one_line(line, 300) for line in lines if line))


def _command_of_job(context: PageContext, agent: str) -> str:
    words = words_of(context.config.agents.get(agent, AgentTable()).command)
    return f"It runs: {one_line(mask(shlex.join(words)), _LONGEST_COMMAND)}" if words else ""


def _brief_start(context: PageContext, agents: list[Agent]) -> Briefing:
    from ops_console.queries.starts import why_no_start  # Slow: it brings in the wrapper.

    return _briefing(
        agents,
        lambda agent: why_no_start(context.home, agent.id),
        lambda agent: [_command_of_job(context, agent.id)],
    )


def _brief_again(context: PageContext, runs: list[Run], *, resumes: bool) -> Briefing:
    from ops_console.queries.starts import why_no_rerun

    def why_not(run: Run) -> str:
        return why_no_rerun(context.home, context.record.get(Run, run.id) or run, resumes=resumes)

    def remark(run: Run) -> list[str]:
        kept = f"It runs: {one_line(run.command, _LONGEST_COMMAND)}" if run.command else ""
        earlier = Retries(context.record, run.at).in_words(run.id)
        return [
            f"Only run {run.id}, of {context.full_time(run.at)}.",
            _command_of_job(context, run.agent) if run.is_job else kept,
            earlier and f"It was already {earlier}.",
        ]

    return _briefing(runs, why_not, remark)


_again = partial(Action, on=(Run,), reach="run", suits=lambda run: not why_not_again(run))

JOB_ACTIONS = (
    Action(
        ["b"],
        "start",
        "Start the job now",
        lambda agent: StartOrdered(agent=agent.id, run=_new_id()),
        on=(Agent,),
        suits=lambda agent: agent.is_job and not agent.running,
        brief=_brief_start,
        warning="A new run begins at once, and may cost money.",
        done="Start ordered",
    ),
    _again(
        ["r"],
        "retry",
        "Retry the run, as a new one",
        lambda run: RetryOrdered(of=run.id, run=_new_id()),
        brief=partial(_brief_again, resumes=False),
        warning="Its command starts afresh, and may cost money.",
        done="Retry ordered",
    ),
    _again(
        ["c"],
        "resume",
        "Resume the run, as its next leg",
        lambda run: ResumeOrdered(run=run.id),
        brief=partial(_brief_again, resumes=True),
        warning="It goes on from its session or checkpoint. With neither, its command starts afresh.",
        done="Resume ordered",
    ),
)
