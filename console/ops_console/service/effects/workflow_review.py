"""The built-in sensor. It reads the record, so the service runs it rather than a sidecar."""

import asyncio
import sqlite3
import time
from pathlib import Path

from ops_agents.legs.joining import new_run_id
from ops_bus.events.tasks import PatternFound
from ops_bus.events.work import SensorBid, SensorRan
from ops_console.queries.patterns import Pattern, patterns_before
from ops_console.rules.schedules.sensors import WORKFLOW_REVIEW, Sensor, SensorRun, is_due
from ops_console.rules.tasks.proposals import Proposal, room_for_proposals
from ops_console.service.context import EffectContext
from ops_console.store.record import Record


async def perform(desk: EffectContext) -> None:
    while True:
        await desk.ready()
        if is_due(desk.world, desk.world.get(Sensor, WORKFLOW_REVIEW)):
            bid = SensorBid(sensor=WORKFLOW_REVIEW, bid=new_run_id())
            await desk.publish(bid)
            if desk.world.get(SensorRun, bid.bid):
                await _review(desk, bid.bid)


async def _review(desk: EffectContext, bid: str) -> None:
    began = time.monotonic()
    try:
        patterns = await asyncio.to_thread(_unproposed, desk.home.database, desk.world.now)
    except sqlite3.Error as error:
        await desk.publish(SensorRan(bid=bid, error=f"cannot read the record: {error}"))
        return
    found = [
        PatternFound(pattern=each.id, title=each.title, count=each.occurrences, examples=each.examples)
        for each in patterns[: room_for_proposals(desk.world)]
    ]
    await desk.publish(*found, SensorRan(bid=bid, seconds=time.monotonic() - began, tasks=len(found)))


def _unproposed(database: Path, now: float) -> list[Pattern]:
    with Record.at(database) as record:
        return [pattern for pattern in patterns_before(record, now) if not record.get(Proposal, pattern.id)]
