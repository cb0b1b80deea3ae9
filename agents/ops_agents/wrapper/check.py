"""Runs a run's check, which alone can say that the work is done."""

import asyncio
import shlex
from collections.abc import Callable

from ops_agents import process
from ops_agents.intake import Intake
from ops_agents.legs import joining
from ops_agents.legs.endings import LegResult
from ops_agents.process import CommandResult
from ops_agents.wrapper.plan import Plan
from ops_bus.endings import Evidence

TIMEOUT = 3600.0  # For a run with no budget.
_LOOK_EVERY = 0.1
_LONGEST_CAUSE = 300


def check_in_words(plan: Plan) -> str:
    return plan.check if isinstance(plan.check, str) else shlex.join(plan.check)


def run_check(plan: Plan, run: str, look: Callable[[], LegResult | None]) -> CommandResult | LegResult:
    """`look` is called all the while, and ends the check by returning the run's result."""
    return asyncio.run(_run(plan, run, look))


async def _run(plan: Plan, run: str, look: Callable[[], LegResult | None]) -> CommandResult | LegResult:
    # Without a shell, `echo testing && pytest` would always pass.
    argv = ["/bin/sh", "-c", plan.check] if isinstance(plan.check, str) else plan.check
    # It does not join the run: a test that opens a leg of the same agent would end it.
    env = joining.detached() | joining.speaking_as(plan.agent) | {joining.CHECK_OF: run}
    timeout = plan.budget or TIMEOUT
    running = asyncio.create_task(process.run(argv, timeout=timeout, env=env, streams="merged", limit=None))
    while not running.done():
        if order := look():
            running.cancel()
            await asyncio.wait([running])
            return order
        await asyncio.wait([running], timeout=_LOOK_EVERY)
    return running.result()


def evidence_of_check(result: CommandResult, command: str, intake: Intake) -> Evidence:
    """Of one that failed. Its error is how it ended, and after a colon the line that says why."""
    how, _, line = result.error.partition(": ")
    line = intake.quote(line if result.status else line and result.error, _LONGEST_CAUSE)
    reason = f"Its check{f', {command},' if command else ''} failed: {how}."
    return Evidence(witness="exit", sign="failed", reason=reason, cause=line and f"check failed: {line}")
