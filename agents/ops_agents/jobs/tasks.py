"""Works on tasks: takes a lease and starts the process that works under it, or runs a task's check."""

import asyncio
import contextlib
import shutil
import subprocess
import sys
import time
from typing import Any

import msgspec

from ops_agents.jobs.attempt import Assignment
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.host import Host, Job
from ops_agents.legs.joining import new_run_id
from ops_agents.output.folder import path_of
from ops_agents.process import CommandResult
from ops_bus.config.table import words_of
from ops_bus.config.work import CheckTable, WorkerTable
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


async def win_lease(host: Host, name: str, table: WorkerTable) -> Job | None:
    """Raises CannotStart before it bids, so that a broken worker uses up no task's attempts."""
    runner = CommandRunner.of(table, host.home)
    runner.argv(table.before or table.command)  # `before` may create the other programs.
    follows_up = bool(table.verify or table.after)
    bid = LeaseBid(worker=name, bid=new_run_id(), verifies=bool(table.verify), follows_up=follows_up)
    task = (await host.bid(bid, "lease"))["task"]
    if task is None:
        return None
    assignment = Assignment(
        worker=name,
        lease=bid.bid,
        task=task,
        command=words_of(table.command),
        before=words_of(table.before),
        verify=words_of(table.verify),
        after=words_of(table.after),
        budget=float(table.budget),
        timeout=float(table.timeout),
    )
    try:
        return _reap(_start(host.home, assignment, _for_task(runner, task)))
    except (OSError, ValueError) as error:
        host.publish(AttemptEnded(lease=bid.bid, step="command", error=str(error)), agent=name)
        return None


async def win_check(host: Host, name: str, table: CheckTable) -> Job | None:
    bid = CheckBid(check=name, bid=new_run_id())
    task = (await host.bid(bid, "check"))["task"]
    return _check(host, bid, table, task) if task else None


def _start(home: Home, assignment: Assignment, runner: CommandRunner) -> subprocess.Popen[bytes]:
    """In a session of its own: the work goes on when the sidecar stops."""
    folder = home.subfolder("work") / assignment.lease
    folder.mkdir(mode=0o700)
    for name in ("task.json", "assignment.json"):
        (folder / name).touch(mode=0o600)
    (folder / "output.log").symlink_to(path_of(home, assignment.lease))  # The manual names this path.
    task_file = folder / "task.json"
    task_file.write_bytes(msgspec.json.encode(assignment.task) + b"\n")
    (folder / "assignment.json").write_bytes(msgspec.json.encode(assignment))
    with task_file.open("rb") as task:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "ops_agents.jobs.attempt", str(folder / "assignment.json")],
            cwd=runner.cwd,
            env=runner.env | {"OPS_TASK_FILE": str(task_file)},
            stdin=task,
            stdout=subprocess.DEVNULL,  # The wrapper keeps it.
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


async def _reap(process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        await asyncio.sleep(0.05)


async def _check(host: Host, bid: CheckBid, table: CheckTable, task: dict[str, Any]) -> None:
    try:
        runner = _for_task(CommandRunner.of(table, host.home), task)
        result = await runner.run(table.command, table.timeout, task)
    except (CannotStart, OSError) as error:
        result = CommandResult(f"it cannot start: {error}")
    host.publish(CheckRan(task=task["id"], bid=bid.bid, error=result.error_in_full, output=result.last_words))


def _for_task(runner: CommandRunner, task: dict[str, Any]) -> CommandRunner:
    """The environment cannot hold a NUL. The whole task is on standard input."""
    names = ("id", "key", "subject", "attempt")
    variables = {f"OPS_TASK_{name.upper()}": str(task[name]).replace("\0", " ") for name in names}
    return runner._replace(env=runner.env | variables)
