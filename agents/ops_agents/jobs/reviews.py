"""Starts the reviewer's command afresh for each review, one at a time, as a watched run."""

import asyncio
import sys
from typing import Any

from ops_agents import process
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.host import Host
from ops_agents.wrapper.execution import TIMED_OUT
from ops_agents.wrapper.run import run_command
from ops_bus.config.work import CommandTable
from ops_bus.events.findings import ReviewAbandoned, ReviewTaken
from ops_bus.formatting import format_duration

POLL = 1.0
_GRACE = 2.0  # For the wrapper to record the end. The review stays taken, and starts again with the sidecar.


async def run_reviews(host: Host) -> None:
    offered = finished = ""
    while host.config.review.command:
        review = await host.ask("review")
        if review and review["is_yours"] and review["id"] != finished:
            await _review(host, review)
            finished = review["id"]
        elif review and not review["is_yours"] and review["id"] != offered:
            host.publish(ReviewTaken(review=review["id"]))
            offered = review["id"]
        await asyncio.sleep(POLL / 10 if review else POLL)


async def _review(host: Host, review: dict[str, Any]) -> None:
    """The reviewer's name comes with the review, since this host's file need not repeat the policy."""
    reviewer, budget = review["reviewer"], float(host.config.review.budget)
    runner = CommandRunner.of(CommandTable(), host.home)
    try:
        command = runner.argv(host.config.review.command)
        result = await process.run(
            [sys.executable, "-P", "-m", __name__, reviewer, str(budget), *command],
            stdin=review["brief"].encode(),
            cwd=runner.cwd,
            env=runner.env | {"OPS_REVIEW": review["id"], "OPS_TARGET": review["target"]},
            streams="discarded",
            grace=_GRACE,
        )
        reason = _why_no_verdict(result, budget)
    except CannotStart as error:
        reason = f"the reviewer cannot start: {error}"
    host.publish(ReviewAbandoned(review=review["id"], reason=reason), agent=reviewer)


def _why_no_verdict(result: process.CommandResult, budget: float) -> str:
    if result.status is None:
        return f"the reviewer gave no verdict: {result.error}"
    if result.status == TIMED_OUT:
        return f"the reviewer gave no verdict in its budget of {format_duration(budget)}"
    return f"the reviewer exited with status {result.status}, and gave no verdict"


if __name__ == "__main__":  # The wrapper needs a process of its own, since it takes over the signals.
    agent, seconds, *argv = sys.argv[1:]
    sys.exit(run_command(argv, agent=agent, budget=float(seconds)))
