"""A sensor's run and a check's run, from the bid to the result."""

import time
from collections import Counter
from collections.abc import Awaitable
from typing import Any

import msgspec
from msgspec.structs import replace

from ops_agents.intake import Intake
from ops_agents.jobs.acceptance import objection_to
from ops_agents.jobs.bids import settle
from ops_agents.jobs.commands import Unfit, Workplace
from ops_agents.jobs.readings import read_output
from ops_agents.joining import new_run_id
from ops_agents.process import Result
from ops_agents.sidecar.host import Host
from ops_bus.config.work import CheckTable, SensorTable
from ops_bus.events.claims import ClaimMade
from ops_bus.events.findings import FindingRaised
from ops_bus.events.tasks import TaskAdded
from ops_bus.events.work import CheckBid, CheckRan, SensorBid, SensorRan

Job = Awaitable[None]


def task_variables(task: dict[str, Any]) -> dict[str, str]:
    """The environment cannot hold a NUL. The whole task is on standard input."""
    names = ("id", "key", "subject", "attempt")
    return {f"OPS_TASK_{name.upper()}": str(task[name]).replace("\0", " ") for name in names}


async def win_sensor(host: Host, name: str, table: SensorTable) -> Job | None:
    bid = SensorBid(sensor=name, bid=new_run_id())
    return _sense(host, bid, table) if (await settle(host, bid, "sensor"))["won"] else None


async def win_check(host: Host, name: str, table: CheckTable) -> Job | None:
    bid = CheckBid(check=name, bid=new_run_id())
    task = (await settle(host, bid, "check"))["task"]
    return _check(host, bid, table, task) if task else None


async def _sense(host: Host, bid: SensorBid, table: SensorTable) -> None:
    began = time.monotonic()
    ran = SensorRan(bid=bid.bid, error="the sidecar was stopped meanwhile")
    try:
        place = Workplace.of(table, host.home)
        result = await place.run(table.command, table.timeout)
        output = result.output.decode("utf-8-sig", "replace")
        events, error = read_output(output, Intake(host.config), place.without_credentials)
        # With no await in between, they ship together: no worker takes a parent before its subtasks are in.
        receipts = [host.publish(event, agent=bid.sensor) for event in events]
        printed = Counter(map(type, events))
        ran = SensorRan(
            bid=bid.bid,
            error=result.error or error,
            seconds=time.monotonic() - began,
            tasks=printed[TaskAdded],
            findings=printed[FindingRaised],
            claims=printed[ClaimMade],
        )
        ran = replace(ran, error=ran.error or await objection_to(host, bid, receipts))
    except (Unfit, OSError) as error:
        ran = SensorRan(bid=bid.bid, error=f"it cannot start: {error}")
    finally:
        host.publish(replace(ran, seconds=ran.seconds or time.monotonic() - began))


async def _check(host: Host, bid: CheckBid, table: CheckTable, task: dict[str, Any]) -> None:
    try:
        place = Workplace.of(table, host.home).with_variables(**task_variables(task))
        result = await place.run(table.command, table.timeout, msgspec.json.encode(task) + b"\n")
    except (Unfit, OSError) as error:
        result = Result(f"it cannot start: {error}")
    host.publish(CheckRan(task=task["id"], bid=bid.bid, error=result.error, output=result.last_words))
