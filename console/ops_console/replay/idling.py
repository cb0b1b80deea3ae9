"""Lets a replay pass over idle ticks and sidecars' beats, of which a year has eight million."""

from math import inf

from ops_console.kernel import World
from ops_console.kernel.fold import LogEntry
from ops_console.rules.findings.rows import Finding
from ops_console.rules.runs.liveness import Sidecar
from ops_console.rules.watch.state import WatchState


def next_deadlines(world: World) -> tuple[float, float]:
    """Until these times, a tick changes nothing but what `pass_over` does."""
    if world.queue_length(Finding, "outdated"):  # Each tick looks whether its update is due.
        return -inf, -inf
    return world.memory.watch_deadlines.first, world.memory.calendar_deadlines.first


def pass_over(world: World, last: LogEntry) -> None:
    """Leaves the world as it would be after steady events that end with this one."""
    world.position, name, patience = last.position, last.sender.name, world.policy.legs.heartbeat
    if last.type != "tick":
        if sidecar := world.get(Sidecar, name):
            world.update(sidecar, at=last.at, seen=last.watch)
    elif watch := world.get(WatchState, "watch"):
        ticked_at = max(last.at, watch.ticked_at)
        leads_until = last.watch + patience if watch.leader == name else watch.leads_until
        world.update(
            watch, ticked_at=ticked_at, tick_expected_by=ticked_at + patience, leads_until=leads_until
        )
