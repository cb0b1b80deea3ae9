"""Starts jobs, and the runs that the operator wants again. The command is from this host's own files.

A due time can get two runs in one case: a host is cut off from the bus between the last check of its start
and its run's first event, for so long that the start is offered again. The first run is told to stop if it
is heard from while the second is open.
"""

import asyncio
import os
import shlex
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import psutil
from msgspec.structs import replace

from ops_agents.clis.registry import cli_run_by
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.host import Host, Job
from ops_agents.jobs.launch import Launch, fail_to_start, launch
from ops_agents.keeper.environments import variables_of
from ops_agents.legs import joining
from ops_agents.wrapper.plan import LegStart, Plan, ResumePoint
from ops_agents.wrapper.plan_file import KeptPlan, read_plan
from ops_agents.wrapper.tries import RESUMED
from ops_bus.config.agents import AgentTable
from ops_bus.events.jobs import Offer, StartBid

# Wrappers that load at once. Hundreds would share the processor until all their starts had lapsed.
MAX_STARTING = 8
_ASK_EVERY = 0.2
_ANSWER = (  # A CLI's shell may set a PATH of its own.
    "Before anything else, answer these. If `ops-console` is not found, "
    f"run this in its place: {shlex.quote(sys.executable)} -P -m ops_console\n"
)


async def win_start(host: Host, agent: str, offered: Any) -> Job | None:
    offer = msgspec.convert(offered, Offer)
    kept = read_plan(host.home, offer.of) if offer.of else None
    has_room = offer.cause != "schedule" or len(host.starting) < MAX_STARTING  # A request cannot wait long.
    if not (has_room and _can_take(host, agent, offer, kept) and _is_due(host, agent, offer)):
        return None
    bid, job = StartBid(agent=agent, bid=joining.new_run_id(), start=offer.start), None
    host.starting.add(bid.bid)
    try:
        if not await asyncio.to_thread(at_work_for, offer.lost) and await host.can_ask_as(agent):
            job = await _win(host, bid, offer, kept)
    finally:
        if job is None:
            host.starting.discard(bid.bid)
    return job and _follow(host, bid, job)


async def _follow(host: Host, bid: StartBid, job: Job) -> None:
    """Makes room for the next start once this run has begun."""
    running = asyncio.ensure_future(job)
    try:
        while not running.done() and bid.bid in host.starting:
            await asyncio.wait([running], timeout=_ASK_EVERY)
            if await host.ask("start", bid=bid.bid, agent=bid.agent) == {"state": "over"}:
                host.starting.discard(bid.bid)
        await running
    finally:
        running.cancel()
        host.starting.discard(bid.bid)


async def _win(host: Host, bid: StartBid, offer: Offer, kept: KeptPlan | None) -> Job | None:
    agent = bid.agent
    won = await host.bid(bid, "start", bid=bid.bid, agent=agent)
    if won["state"] != "taken":
        return None
    try:
        what, runner, given = await _prepare(host, agent, offer, kept)
        start = replace(what.start, number=won["leg"])
        return launch(host, replace(what, run=won["run"], start=start, bid=bid.bid), runner, given)
    except (CannotStart, OSError, ValueError) as error:
        fail_to_start(host, agent, won["run"], won["leg"], str(error))
        return None


def _can_take(host: Host, agent: str, offer: Offer, kept: KeptPlan | None) -> bool:
    """A session is on the host that ran it."""
    if not offer.is_job:
        return kept is not None and (kept.plan is None or kept.plan.agent == agent)
    has_command = bool(host.config.agents.get(agent, AgentTable()).command)
    return has_command and (kept is not None or offer.cause != "resume")


def _is_due(host: Host, agent: str, offer: Offer) -> bool:
    """The service's time moves with its ticks, and with a bid. So this host's clock is good for one bid."""
    if offer.not_before is None:
        return True
    is_due = time.time() >= offer.not_before != host.early_bids.get(agent)
    if is_due:
        host.early_bids[agent] = offer.not_before
    return is_due


def at_work_for(runs: Collection[str]) -> int | None:
    """The process of a command or check of these runs that lives on this machine, as when a wrapper died."""
    for process in psutil.process_iter() if runs else ():
        with suppress(psutil.Error, OSError):
            found = variables_of(process, joining.RUN_ID, joining.PID, joining.CHECK_OF, is_ours=False)
            is_command = found.get(joining.RUN_ID) in runs and found.get(joining.PID) == str(process.pid)
            if is_command or (found.get(joining.CHECK_OF) in runs and os.getsid(process.pid) == process.pid):
                return process.pid
    return None


async def _prepare(
    host: Host, agent: str, offer: Offer, kept: KeptPlan | None
) -> tuple[Launch, CommandRunner, bytes]:
    """Raises CannotStart or OSError."""
    resumes = offer.cause == "resume"
    if offer.is_job:
        runner, plan = _of_table(host, agent)
        given = await _challenges(host, plan)
    else:
        assert kept
        runner, plan = _of_file(host, kept, resumes=resumes)
        given = Path(kept.input).read_bytes() if kept.input else b""
    if resumes and kept:
        start = LegStart(point=kept.point, prompt=RESUMED, run_began_at=kept.began_at)
    else:
        start, kept = LegStart(), replace(kept or KeptPlan(), began_at=time.time(), point=ResumePoint())
    return Launch(plan=plan, run="", kept=kept, start=start), runner, given


def _of_table(host: Host, agent: str) -> tuple[CommandRunner, Plan]:
    table = host.config.agents[agent]
    runner = CommandRunner.of(table, host.home)
    return runner, Plan(agent=agent, argv=tuple(runner.argv(table.command)), is_job=True, **table.terms)


def _of_file(host: Host, kept: KeptPlan, *, resumes: bool) -> tuple[CommandRunner, Plan]:
    """The variables that held secrets have the sidecar's values."""
    if why := kept.why_not_again(resumes=resumes):
        raise CannotStart(why)
    assert kept.plan
    secrets = {name: os.environ[name] for name in kept.withheld if name in os.environ}
    return CommandRunner(kept.cwd, kept.env | secrets), kept.plan


async def _challenges(host: Host, plan: Plan) -> bytes:
    """An agent CLI adds its standard input to its prompt. Any other command gets JSON, as a sensor does."""
    if not (awaiting := await host.ask("briefs", agent=plan.agent)):
        return b""
    if cli_run_by(plan.argv):
        return "\n".join([_ANSWER, *(each["brief"] for each in awaiting)]).encode()
    return msgspec.json.encode({"challenges": awaiting}) + b"\n"
