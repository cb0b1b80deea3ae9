"""Records the tries of a run that has retries, and its check. A failed try is no incident: the ending is."""

from ops_bus.events.runs import LegEnded, StatusChanged, TryFailed
from ops_bus.formatting import format_clock
from ops_bus.recovery import OF_THE_PROVIDER
from ops_console.kernel import Sender, World, on, on_change
from ops_console.rules.runs.legs import change_status, leg_of
from ops_console.rules.runs.liveness import end_stall
from ops_console.rules.runs.rows import REPORTED, Run, Setback

_KEPT = 200
_LONGEST_CAUSE = 300


@on(TryFailed)
def note_setback(world: World, event: TryFailed, sender: Sender) -> None:
    leg, cause = leg_of(world, event, sender), " ".join(event.cause.split())[:_LONGEST_CAUSE]
    run = world.require(Run, leg.run)
    if any(each.leg == leg.number for each in run.setbacks):
        return
    setback = Setback(leg=leg.number, trouble=event.trouble, cause=cause, pause=event.pause)
    world.update(run, setbacks=(*run.setbacks, setback)[-_KEPT:])
    world.update(leg, trouble=event.trouble, cause=cause, exit_status=event.exit_status, output=event.output)
    world.count("tries_failed", trouble=event.trouble)
    end_stall(world, leg, "it is tried again")
    change_status(world, _status_in_pause(world, event, cause), sender)


def _status_in_pause(world: World, event: TryFailed, cause: str) -> StatusChanged:
    if event.trouble not in OF_THE_PROVIDER:
        reason = f"about to try again, after: {cause}"
        return StatusChanged(run=event.run, leg=event.leg, status="running", reason=reason)
    until = world.now + event.pause
    reason = f"goes on at {format_clock(until, world.policy.night.zone)}, after: {cause}"
    return StatusChanged(run=event.run, leg=event.leg, status="rate_limited", reason=reason, until=until)


@on(LegEnded)
def note_last_try(world: World, event: LegEnded, sender: Sender) -> None:
    if event.gave_up or event.verified_by:
        leg, run = leg_of(world, event, sender), world.require(Run, event.run)
        if leg.number >= run.legs:
            world.update(
                run, gave_up=event.gave_up, verified_by=event.verified_by if leg.state == "done" else ""
            )


@on_change(Run)
def forget_last_try(world: World, before: Run | None, run: Run) -> None:
    """It has been resumed, or a late witness says that it was not done."""
    if before and before.state in REPORTED and (before.gave_up or before.verified_by):
        world.update(run, gave_up="", verified_by="")
