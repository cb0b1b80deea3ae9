"""How long legs and handoffs take, tallied for the histograms."""

from bisect import bisect_left

from ops_console.kernel import World, on_change
from ops_console.rules.runs.rows import ALIVE, Leg

BOUNDS = {
    "leg_duration": (1, 10, 30, 60, 120, 300, 600, 1800, 3600, 14400),
    "handoff_duration": (0.5, 1, 2, 5, 10, 30, 60, 120),
}


@on_change(Leg)
def time_leg(world: World, before: Leg | None, leg: Leg) -> None:
    working = (*ALIVE, "unobserved")
    if before and before.state in working and leg.state not in working:
        _observe(world, "leg_duration", leg.elapsed)
    if leg.state == "handed_off" and leg.ended_at:
        _observe(world, "handoff_duration", world.now - leg.ended_at)


def _observe(world: World, name: str, seconds: float) -> None:
    world.count(f"{name}_bucket", index=str(bisect_left(BOUNDS[name], seconds)))
    world.count(f"{name}_sum", seconds)
