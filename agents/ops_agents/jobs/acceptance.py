"""Whether the service took what a sensor printed. A run whose output went nowhere must not pass for ok."""

import asyncio
from itertools import groupby

from ops_agents.jobs.bids import pauses
from ops_agents.sidecar.host import Host
from ops_bus.events.work import SensorBid
from ops_bus.outbox import Receipt
from ops_bus.subjects import Role, Sender


async def objection_to(host: Host, bid: SensorBid, receipts: list[Receipt]) -> str:
    """Empty once all of it has been applied. It waits out an outage of the bus or the service."""
    for source, of_one_file in groupby(receipts, key=lambda receipt: receipt.source):
        if not source:
            return "the outbox had no room for what it printed"
        if objection := await _await_fold(host, bid, source, [receipt.place for receipt in of_one_file]):
            return objection
    return ""


async def _await_fold(host: Host, bid: SensorBid, source: str, places: list[int]) -> str:
    waits = pauses()
    while True:
        await asyncio.sleep(next(waits))
        answer = await host.ask("printed", bid=bid.bid, source=source, first=places[0], last=places[-1])
        if answer and answer["folded"]:
            return str(answer["refusal"])
        if host.courier.is_denied(Sender(Role.AGENT, bid.sensor)):
            return f"what it printed waits on {host.name}, which may not publish as the agent {bid.sensor}"
