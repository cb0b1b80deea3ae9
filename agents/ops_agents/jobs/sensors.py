"""Runs a sensor, from the bid to the result, and publishes the tasks, findings and claims that it prints."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

import msgspec
from msgspec.structs import replace

from ops_agents.bounded import checked_json
from ops_agents.intake import Intake, excerpt
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_agents.jobs.host import Host, Job, pauses
from ops_agents.legs.joining import new_run_id
from ops_bus.config.work import SensorTable
from ops_bus.events import codec
from ops_bus.events.findings import (
    ChallengeAnswered,
    ClaimMade,
    FindingRaised,
    OfScan,
    ScanCompleted,
)
from ops_bus.events.tasks import MAX_LINES, SensorBid, SensorRan, TaskAdded
from ops_bus.outbox import Receipt
from ops_bus.subjects import Role, Sender

Printed = TaskAdded | OfScan | ClaimMade | ChallengeAnswered


async def win_sensor(host: Host, name: str, offer: object) -> Job | None:
    table, bid = host.config.sensors[name], SensorBid(sensor=name, bid=new_run_id())
    return _sense(host, bid, table) if (await host.bid(bid, "sensor", bid=bid.bid))["won"] else None


async def _sense(host: Host, bid: SensorBid, table: SensorTable) -> None:
    began = time.monotonic()
    ran = SensorRan(bid=bid.bid, error="the sidecar was stopped meanwhile")
    try:
        runner = CommandRunner.of(table, host.home)
        challenges = await host.ask("challenges", sensor=bid.sensor)
        given = {"challenges": challenges} if challenges else None
        result = await runner.run(table.command, table.timeout, given, agent=bid.sensor)
        output = result.output.decode("utf-8-sig", "replace")
        events, error = read_output(output, Intake(host.config), runner.without_credentials)
        events = _as_scan(events, bid.bid, is_whole=not (result.error or error))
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
        # A run whose output went nowhere must not pass for ok.
        ran = replace(ran, error=ran.error or await _refusal(host, bid, receipts))
    except (CannotStart, OSError) as error:
        ran = SensorRan(bid=bid.bid, error=f"it cannot start: {error}")
    finally:
        host.publish(replace(ran, seconds=ran.seconds or time.monotonic() - began))


def _as_scan(events: list[Printed], scan: str, *, is_whole: bool) -> list[Printed]:
    """A sensor that failed, or printed a bad line, has not listed everything, whatever it says."""
    stamped = [replace(e, scan=scan) if isinstance(e, OfScan) else e for e in events]
    endings: list[Printed] = [each for each in stamped if isinstance(each, ScanCompleted) and is_whole]
    return [each for each in stamped if not isinstance(each, ScanCompleted)] + endings


def read_output(text: str, intake: Intake, scrub: Callable[[Any], Any]) -> tuple[list[Printed], str]:
    """The events, and what is wrong with the other lines. `scrub` gets each line with its escapes undone."""
    if text.strip().count("\n") >= MAX_LINES:
        return [], f"it printed more than the limit of {MAX_LINES:,} lines"
    events, errors = [], []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            events += (
                [_event(scrub(msgspec.json.decode(checked_json(line.encode()))), intake)]
                if line.strip()
                else []
            )
        except (ValueError, OverflowError, msgspec.DecodeError) as error:
            errors.append(excerpt(f"line {number} is not a task, finding or claim: {error}", 300))
    more = f" (and {len(errors) - 1} more bad lines)" if len(errors) > 1 else ""
    return events, errors[0] + more if errors else ""


def _event(fields: Any, intake: Intake) -> Printed:
    if isinstance(fields, dict):
        fields = {name: value for name, value in fields.items() if value is not None}
        if isinstance(fields.get("not_before"), str):
            moment = datetime.fromisoformat(fields["not_before"])
            fields["not_before"] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    event: Printed = intake.admit(msgspec.convert(fields, Printed))
    codec.decode(codec.encode(event))  # Masking may have made a field too long.
    return event


async def _refusal(host: Host, bid: SensorBid, receipts: list[Receipt]) -> str:
    """Why the service did not take all that was printed, or "". It waits out an outage."""
    for source, of_one_file in groupby(receipts, key=lambda receipt: receipt.source):
        if not source:
            return "the outbox had no room for what it printed"
        if refusal := await _await_fold(host, bid, source, [receipt.place for receipt in of_one_file]):
            return refusal
    return ""


async def _await_fold(host: Host, bid: SensorBid, source: str, places: list[int]) -> str:
    waits = pauses()
    while True:
        await asyncio.sleep(next(waits))
        answer = await host.ask("printed", bid=bid.bid, source=source, first=places[0], last=places[-1])
        if answer and answer["folded"]:
            return str(answer["refusal"])
        if host.shipper.is_denied(Sender(Role.AGENT, bid.sensor)):
            return f"what it printed waits on {host.name}, which may not publish as the agent {bid.sensor}"
