"""Starts the reviewer's command afresh for each review, one at a time, as a watched run."""

import asyncio
import sys
from typing import Any

from ops_agents import process
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.host import Host
from ops_agents.wrapper.execution import TIMED_OUT
from ops_bus.config.work import CommandTable
from ops_bus.events.challenges import ReviewAbandoned, ReviewTaken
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
    settings, reviewer = host.config.review, review["reviewer"]
    place = CommandRunner.of(CommandTable(), host.home)
    try:
        result = await _run(place.argv(settings.command), place, review, settings.budget)
        reason = _ending(result, settings.budget)
    except CannotStart as error:
        reason = f"the reviewer cannot start: {error}"
    host.publish(ReviewAbandoned(review=review["id"], reason=reason), agent=reviewer)


def _ending(result: process.CommandResult, budget: float) -> str:
    if result.status is None:
        return f"the reviewer gave no verdict: {result.error}"
    if result.status == TIMED_OUT:
        return f"the reviewer gave no verdict in its budget of {format_duration(budget)}"
    return f"the reviewer exited with status {result.status}, and gave no verdict"


async def _run(
    argv: list[str], place: CommandRunner, review: dict[str, Any], budget: float
) -> process.CommandResult:
    watched = ["run", "--agent", review["reviewer"], "--budget", str(budget)]
    return await process.run(
        [sys.executable, "-P", "-m", "ops_console", *watched, "--", *argv],
        stdin=review["brief"].encode(),
        cwd=place.cwd,
        env=place.env | {"OPS_REVIEW": review["id"], "OPS_TARGET": review["target"]},
        streams="discarded",
        grace=_GRACE,
    )
