"""Runs the labellers once a night."""

import sys

import msgspec

from ops_agents import process
from ops_bus.events.labels import LabelGiven, LabellersRan
from ops_bus.home import Home
from ops_console.rules.labels import NightlyLabelling
from ops_console.service.context import EffectContext

_EVENTS_PER_WRITE = 500
_MAX_OUTPUT_BYTES = 2**30


async def perform(desk: EffectContext) -> None:
    while True:
        await desk.ready()
        if desk.world.open(NightlyLabelling):
            events = await _labelling(desk.home) if desk.config.audit.nightly else [LabellersRan()]
            for start in range(0, len(events), _EVENTS_PER_WRITE):
                await desk.publish(*events[start : start + _EVENTS_PER_WRITE])


async def _labelling(home: Home) -> list[LabelGiven | LabellersRan]:
    command = (sys.executable, "-P", "-m", "ops_console.labels.nightly", home.folder, home.config)
    result = await process.run(command, limit=_MAX_OUTPUT_BYTES)
    if result.error:
        return [LabellersRan(failures={"pass": result.error.rpartition("\n")[2]})]  # A traceback's last line.
    return msgspec.json.decode(result.output, type=list[LabelGiven | LabellersRan])
