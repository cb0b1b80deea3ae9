"""Starts the reviewer afresh for each of its turns, one at a time, as a watched run."""

import asyncio
import math

import msgspec

from ops_agents import process
from ops_agents.intake import Intake
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.host import Host, Job, pauses
from ops_agents.jobs.launch import PROCESS, Launch
from ops_agents.jobs.reviewer.assignment import Verdict, Wants
from ops_agents.jobs.reviewer.desk import Desk
from ops_agents.jobs.reviewer.prompt import prompt_for
from ops_agents.legs.joining import new_run_id
from ops_agents.wrapper import Plan
from ops_agents.wrapper.execution import TIMED_OUT
from ops_agents.wrapper.plan_file import KeptPlan
from ops_bus.config.work import CommandTable
from ops_bus.events.base import Event
from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengePressed,
    ChallengeRaised,
    DefenceAccepted,
    ReviewAbandoned,
    ReviewPassed,
    ReviewTaken,
)
from ops_bus.formatting import format_duration
from ops_bus.value import Value

_GRACE = 2.0  # For the wrapper to record the end. The review stays taken, and starts again with the sidecar.


class ReviewJob(Value):
    """The service's answer to the question "review"."""

    id: str
    start: str  # Differs for each start of the same job.
    review: str
    challenge: str  # In which it is the reviewer's turn, if this is no cold review.
    wants: Wants
    target: str
    reviewer: str  # It comes with the job, since this host's file need not repeat the policy.
    is_yours: bool
    brief: str  # For a `command`.
    quoted: str  # The other agents' part of that.


async def win_review(host: Host, name: str, offer: object) -> Job | None:
    """One that this host took before it was stopped is still its own."""
    answer = await host.ask("review")
    if answer and not answer["is_yours"]:
        answer = await host.bid(ReviewTaken(review=answer["id"]), "review")
    return _review(host, msgspec.convert(answer, ReviewJob)) if answer and answer["is_yours"] else None


async def _review(host: Host, job: ReviewJob) -> None:
    run = new_run_id()
    try:
        reason = await (_with_cli if host.config.review.cli else _with_command)(host, job, run)
        end = ReviewAbandoned(review=job.id, reason=reason, run=run)
    except (CannotStart, OSError) as error:
        end = ReviewAbandoned(review=job.id, reason=f"the reviewer cannot start: {error}", cannot_start=True)
    _publish(host, job, end)
    waits = pauses()  # Until the service has heard that, it would have us start again.
    while (answer := await host.ask("review")) is None or answer.get("start") == job.start:
        await asyncio.sleep(next(waits))


async def _with_command(host: Host, job: ReviewJob, run: str) -> str:
    """Returns why there is no verdict, in case there is none."""
    review = host.config.review
    runner = CommandRunner.of(CommandTable(cwd=review.cwd), host.home)
    runner.env.update(OPS_REVIEW=job.review, OPS_TARGET=job.target, OPS_CHALLENGE=job.challenge)
    plan = Plan(agent=job.reviewer, argv=tuple(runner.argv(review.command)), budget=review.budget)
    return _why_no_verdict(await _run(host, plan, run, runner, job.brief), review.budget)


async def _with_cli(host: Host, job: ReviewJob, run: str) -> str:
    """Publishes the verdict after the run, so that the calls behind it are on the bus first."""
    desk, budget = Desk(host.home, host.config), float(host.config.review.budget)
    prompt = prompt_for(desk.lay_out(job.wants), job.quoted)
    # The budget is kept here, since the wrapper would give a session that it can resume a new one.
    result = await _run(
        host, Plan(agent=job.reviewer, argv=tuple(desk.argv)), run, desk.runner, prompt, budget
    )
    if (verdict := desk.verdict()) is None:
        return _why_no_verdict(result, budget)
    if event := event_of(verdict, job, run):
        _publish(host, job, event)
        return f"the reviewer's verdict, {verdict.decision}, was not taken"
    return f"the reviewer could not tell: {verdict.text}"


def event_of(verdict: Verdict, job: ReviewJob, run: str) -> Event | None:
    match verdict.decision:
        case "pass":
            return ReviewPassed(review=job.review, checked=verdict.text, run=run)
        case "challenge":
            return ChallengeRaised(target=job.target, question=verdict.text)
        case "accept":
            return DefenceAccepted(challenge=job.challenge)
        case "press":
            return ChallengePressed(challenge=job.challenge, text=verdict.text)
        case "defend" | "concede":
            concede = verdict.decision == "concede"
            return ChallengeAnswered(challenge=job.challenge, text=verdict.text, concede=concede)
        case "abstain":
            return None


def _publish(host: Host, job: ReviewJob, event: Event) -> None:
    host.publish(Intake(host.config).admit(event, cut=True), agent=job.reviewer)


async def _run(
    host: Host, plan: Plan, run: str, runner: CommandRunner, prompt: str, timeout: float = math.inf
) -> process.CommandResult:
    """Unlike a job it ends with the sidecar, which has to collect its verdict."""
    kept = KeptPlan(why_not="it was a review, for which the sidecar starts the reviewer")
    env = Launch(plan=plan, run=run, kept=kept, tells_status=True).environment(host.home, runner)
    given = prompt.encode()
    return await process.run(
        PROCESS, timeout=timeout, stdin=given, cwd=runner.cwd, env=env, streams="discarded", grace=_GRACE
    )


def _why_no_verdict(result: process.CommandResult, budget: float) -> str:
    if result.status is None:
        return f"the reviewer gave no verdict: {result.error}"
    if result.status == TIMED_OUT:
        return f"the reviewer gave no verdict in its budget of {format_duration(budget)}"
    return f"the reviewer exited with status {result.status}, and gave no verdict"
