"""Runs the labellers once a night."""

import asyncio
import sys
from asyncio.subprocess import DEVNULL, PIPE

import msgspec

from ops_bus.events.audits import LabellersRan
from ops_bus.events.labels import LabelGiven
from ops_bus.home import Home
from ops_console.rules.audits import NightlyLabelling
from ops_console.service.desk import Desk

_EVENTS_PER_WRITE = 500


async def perform(desk: Desk) -> None:
    while True:
        await desk.ready()
        if desk.world.open(NightlyLabelling):
            events = await _labelling(desk.home) if desk.config.audit.nightly else [LabellersRan()]
            for start in range(0, len(events), _EVENTS_PER_WRITE):
                await desk.publish(*events[start : start + _EVENTS_PER_WRITE])


async def _labelling(home: Home) -> list[LabelGiven | LabellersRan]:
    command = (sys.executable, "-P", "-m", "ops_console.audit.nightly", home.folder, home.config)
    process = await asyncio.create_subprocess_exec(*command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    try:
        output, errors = await process.communicate()
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()
    if process.returncode:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2][:500]
        return [LabellersRan(failures={"pass": last_line or f"exit status {process.returncode}"})]
    return msgspec.json.decode(output, type=list[LabelGiven | LabellersRan])
