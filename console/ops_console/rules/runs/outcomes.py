"""Gives a run the state of its highest leg, raises a bad ending as an incident, and times legs."""

from bisect import bisect_left

from ops_console.kernel import World, on_change
from ops_console.rules.incidents import (
    IncidentKind,
    clear_incident,
    kind_named,
    raise_incident,
    withdraw_incident,
)
from ops_console.rules.runs.liveness import end_stall
from ops_console.rules.runs.rows import ALIVE, REPORTED, Leg, Run

DEATHS = "deaths"  # A topic of notices.

# Each is named after the state in which its run ended.
SILENT_STOP = IncidentKind("silent_stop", topic=DEATHS, is_noun=True)
OUT_OF_TIME = IncidentKind("out_of_time", topic=DEATHS)
OVER_SPEND = IncidentKind("over_spend")
FAILED = IncidentKind("failed", topic=DEATHS)
LOST = IncidentKind("lost", topic=DEATHS, from_silence=True, needs_heartbeats=True)
HANDOFF_DROPPED = IncidentKind("handoff_dropped", topic=DEATHS, from_silence=True)
BAD_ENDINGS = tuple(
    kind.name for kind in (SILENT_STOP, OUT_OF_TIME, OVER_SPEND, FAILED, LOST, HANDOFF_DROPPED)
)

# Upper bounds of the histograms' buckets, in seconds.
BOUNDS = {
    "leg_duration": (1, 10, 30, 60, 120, 300, 600, 1800, 3600, 14400),
    "handoff_duration": (0.5, 1, 2, 5, 10, 30, 60, 120),
}


@on_change(Leg)
def follow_highest_leg(world: World, before: Leg | None, leg: Leg) -> None:
    leg, run = world.require(Leg, leg.id), world.require(Run, leg.run)
    if leg.state not in ALIVE:
        end_stall(world, leg, leg.reason)
    if before is None:
        _complete_handoff(world, world.get(Leg, Leg.id_of(run.id, leg.number - 1)))
    if leg.number < run.legs:
        _complete_handoff(world, leg)
    elif (leg.number, leg.state) != (run.legs, run.state):
        _take_state(world, run, leg)


def _complete_handoff(world: World, leg: Leg | None) -> None:
    if leg and leg.may("be_succeeded"):
        world.move(leg, "be_succeeded", f"leg {leg.number} handed off to its successor", due=None)


def _take_state(world: World, run: Run, leg: Leg) -> None:
    _take_back_incident(world, run, leg)
    ended_at = None if leg.is_open else leg.ended_at
    run = world.move(run, leg.state, leg.reason, legs=leg.number, ended_at=ended_at)
    if not run.is_open:
        world.count("runs_ended", state=run.state)
    if run.state in BAD_ENDINGS:
        evidence = {"leg": leg.number, "turns": run.turns, "leg_seconds": round(leg.elapsed, 1)}
        kind = kind_named(world.book, run.state)
        raise_incident(
            world, kind, leg.id, run.reason, agent=run.agent, run=run.id, evidence=evidence, at=ended_at
        )


def _take_back_incident(world: World, run: Run, leg: Leg) -> None:
    """The run is leaving its state. An earlier use of its id ended as it did, whatever this one does."""
    if run.state not in BAD_ENDINGS or run.legs <= run.earlier_legs:
        return
    kind = kind_named(world.book, run.state)
    if leg.number == run.legs and run.state in REPORTED:  # A late witness: it never ended so.
        withdraw_incident(world, kind, leg.id, leg.reason)
    else:
        clear_incident(world, kind, Leg.id_of(run.id, run.legs), leg.reason)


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
