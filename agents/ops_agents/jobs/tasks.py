"""Works on tasks: takes a lease and starts the process that works under it, or runs a task's check."""

import asyncio
import contextlib
import shutil
import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from ops_agents.atomic import write_atomically
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.host import Host, Job
from ops_agents.jobs.launch import Launch, Steps, launch
from ops_agents.legs.joining import new_run_id
from ops_agents.output.folder import path_of
from ops_agents.process import CommandResult
from ops_agents.wrapper.plan import Plan
from ops_agents.wrapper.plan_file import KeptPlan
from ops_bus.config.table import words_of
from ops_bus.config.work import CheckTable
from ops_bus.events.tasks import AttemptEnded, CheckBid, CheckRan, LeaseBid
from ops_bus.home import Home

TIDY_EVERY = 3600
KEEP_FOLDERS = 7 * 86400


async def keep_tidy(host: Host) -> None:
    """Removes the folders of old attempts."""
    while host.config.workers:
        with contextlib.suppress(OSError):
            await asyncio.to_thread(_remove_old_folders, host.home)
        await asyncio.sleep(TIDY_EVERY)


def _remove_old_folders(home: Home) -> None:
    for folder in home.subfolder("work").iterdir():
        if all(time.time() - file.lstat().st_mtime > KEEP_FOLDERS for file in [folder, *folder.glob("*")]):
            shutil.rmtree(folder, ignore_errors=True)


async def win_lease(host: Host, name: str, offer: object) -> Job | None:
    """Raises CannotStart before it bids, so that a broken worker uses up no task's attempts."""
    table = host.config.workers[name]
    runner = CommandRunner.of(table, host.home)
    first = runner.argv(table.before or table.command)  # `before` may create the other programs.
    argv = words_of(table.command) if table.before else first
    follows_up = bool(table.verify or table.after)
    bid = LeaseBid(worker=name, bid=new_run_id(), verifies=bool(table.verify), follows_up=follows_up)
    task = (await host.bid(bid, "lease", bid=bid.bid))["task"]
    if task is None:
        return None
    steps = Steps(before=table.before, verify=table.verify, after=table.after, timeout=table.timeout)
    what = Launch(
        plan=replace(Plan(agent=name, argv=tuple(argv), **host.config.terms_of(name)), budget=table.budget),
        run=bid.bid,
        kept=KeptPlan(why_not=f"it worked on a task: use `ops-console tasks retry {task['id']}`"),
        steps=steps if table.before or follows_up else None,  # Without any, how the run ends says it all.
    )
    try:
        given = msgspec.json.encode(task) + b"\n"
        file = _lay_out(host.home, bid.bid, given)
        return launch(host, what, _for_task(runner, task, OPS_TASK_FILE=str(file)), given)
    except (OSError, ValueError) as error:
        host.publish(AttemptEnded(lease=bid.bid, step="command", error=str(error)), agent=name)
        return None


async def win_check(host: Host, name: str, offer: object) -> Job | None:
    bid = CheckBid(check=name, bid=new_run_id())
    task = (await host.bid(bid, "check", bid=bid.bid))["task"]
    return _check(host, bid, host.config.checks[name], task) if task else None


def _lay_out(home: Home, run: str, task: bytes) -> Path:
    """The attempt's folder, as the manual has it. Returns the task's file."""
    folder = home.subfolder("work") / run
    folder.mkdir(mode=0o700)
    (folder / "output.log").symlink_to(path_of(home, run))
    write_atomically(folder / "task.json", task)
    return folder / "task.json"


async def _check(host: Host, bid: CheckBid, table: CheckTable, task: dict[str, Any]) -> None:
    try:
        runner = _for_task(CommandRunner.of(table, host.home), task)
        result = await runner.run(table.command, table.timeout, task, agent=bid.check)
    except (CannotStart, OSError) as error:
        result = CommandResult(f"it cannot start: {error}")
    host.publish(CheckRan(task=task["id"], bid=bid.bid, error=result.error_in_full, output=result.last_words))


def _for_task(runner: CommandRunner, task: dict[str, Any], **more: str) -> CommandRunner:
    """The environment cannot hold a NUL. The whole task is on standard input."""
    names = ("id", "key", "subject", "attempt")
    variables = {f"OPS_TASK_{name.upper()}": str(task[name]).replace("\0", " ") for name in names}
    return runner._replace(env=runner.env | variables | more)
