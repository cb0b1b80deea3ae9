"""A leg that is alive and getting nowhere. Checked on heartbeats, since only they show that it is alive."""

from ops_bus.formatting import format_clock, format_duration
from ops_console.kernel import World
from ops_console.rules.incidents import clear_incident, raise_incident, withdraw_incident
from ops_console.rules.runs.rows import Leg


def check_for_stall(world: World, leg: Leg) -> None:
    stall = _stall_of(world, leg)
    if stall and stall[0] != leg.stall:
        kind, reason = stall
        end_stall(world, leg, reason)
        evidence = {"leg": leg.number, "turns": leg.turns, "since": world.calendar_time(leg.progressed)}
        raise_incident(world, kind, leg.id, reason, agent=leg.agent, run=leg.run, evidence=evidence)
        world.update(leg, stall=kind)


def end_stall(world: World, leg: Leg, how: str) -> None:
    if leg.stall:
        # A limit that was waited out needs nobody, and one that ended the leg is told by that ending.
        settle = withdraw_incident if leg.stall == "rate_limited" else clear_incident
        settle(world, leg.stall, leg.id, how)
        world.update(leg, stall="")


def _stall_of(world: World, leg: Leg) -> tuple[str, str] | None:
    policy, quiet = world.policy.legs, world.watch - leg.progressed
    if leg.state == "running" and quiet >= policy.no_progress_after:
        return (
            "no_progress",
            f"leg {leg.number} is alive, with no turn or tool call for {format_duration(quiet)}",
        )
    if leg.state == "needs_you" and quiet >= policy.needs_you_after:
        return "needs_you", f"waiting for a person: {leg.status_reason}"
    if leg.state != "rate_limited":
        return None
    if leg.limited_until is None:
        return "rate_limited", "rate limited, with no time given for the reset"
    reset = format_clock(leg.limited_until, world.policy.night.zone)
    if world.now >= leg.limited_until + policy.no_progress_after:
        return "idle_after_reset", f"still idle, though its rate limit was reset at {reset}"
    return "rate_limited", f"rate limited until {reset}"
