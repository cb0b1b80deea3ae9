"""Ends a leg by what its witnesses report, and raises a run's bad ending as an incident.

`ops_bus.endings.decide` weighs all that they have said so far. A run has the state of its highest leg.
"""

from bisect import bisect_left
from typing import Any, cast

from msgspec.structs import replace

from ops_bus.endings import Evidence, Outcome, decide, has_a_part, shows_an_end
from ops_bus.events.runs import HandedOff, LegEnded
from ops_bus.fingerprints import fingerprint
from ops_console.kernel import Sender, World, on, on_change
from ops_console.rules.incidents import (
    IncidentKind,
    clear_incident,
    find_incident,
    raise_incident,
    withdraw_incident,
)
from ops_console.rules.runs.legs import has_just_ended, leg_of, use_id_again
from ops_console.rules.runs.liveness import end_stall
from ops_console.rules.runs.rows import ALIVE, REPORTED, Leg, Run

DEATHS = "deaths"  # A topic of notices.

# Each is named after the state in which its run ended.
SILENT_STOP = IncidentKind(
    "silent_stop",
    raised="A run ends in that state.",
    clears="You acknowledge it.",
    topic=DEATHS,
    is_noun=True,
)
OUT_OF_TIME = IncidentKind(
    "out_of_time", raised="A run ends in that state.", clears="You acknowledge it.", topic=DEATHS
)
OVER_SPEND = IncidentKind("over_spend", raised="A run ends in that state.", clears="You acknowledge it.")
FAILED = IncidentKind(
    "failed", raised="A run ends in that state.", clears="You acknowledge it.", topic=DEATHS
)
LOST = IncidentKind(
    "lost",
    raised="A leg sends no heartbeat for `legs.lost_after`.",
    clears="The leg reports again.",
    topic=DEATHS,
    from_silence=True,
    needs_heartbeats=True,
)
HANDOFF_DROPPED = IncidentKind(
    "handoff_dropped",
    raised="No next leg starts within `legs.handoff_within`.",
    clears="One starts.",
    topic=DEATHS,
    from_silence=True,
)
INCIDENT_OF_ENDING = {
    kind.name: kind for kind in (SILENT_STOP, OUT_OF_TIME, OVER_SPEND, FAILED, LOST, HANDOFF_DROPPED)
}
BAD_ENDINGS = tuple(INCIDENT_OF_ENDING)
_WORKING = (*ALIVE, "unobserved")
_LONGEST_CAUSE = 400  # A longer one loses its middle, since an exception's place stands at its end.

# Upper bounds of the histograms' buckets, in seconds.
BOUNDS = {
    "leg_duration": (1, 10, 30, 60, 120, 300, 600, 1800, 3600, 14400),
    "handoff_duration": (0.5, 1, 2, 5, 10, 30, 60, 120),
}


@on(HandedOff)
def hand_off(world: World, event: HandedOff, sender: Sender) -> None:
    leg = leg_of(world, event, sender)
    if leg.may_hand_off:
        why = f"leg {leg.number} is {'to be tried again' if leg.trouble else 'handing off'}"
        elapsed = _final_elapsed(world, leg, event.elapsed)
        due = world.watch + world.policy.legs_of(leg.agent).handoff_within
        world.move(leg, "hand_off", why, elapsed=elapsed, ended_at=world.now, inferred=False, due=due)


def _all_evidence(leg: Leg, event: LegEnded) -> tuple[Evidence, ...]:
    """What the leg has heard before, and what the event tells, with no repeats."""
    heard, told = leg.evidence, event.evidence
    if not heard and leg.state in REPORTED:
        heard = (_bare_verdict(cast(Outcome, leg.state), leg.reason, inferred=leg.inferred),)
    if not (told and event.inferred):
        told = (_bare_verdict(event.outcome, event.reason, inferred=event.inferred),)
    # Telemetry judges all spans so far, and some come late.
    if heard and any(each.witness == "telemetry" for each in told):
        heard = tuple(each for each in heard if each.witness != "telemetry")
    return tuple(dict.fromkeys(heard + told))


@on(LegEnded)
def end(world: World, event: LegEnded, sender: Sender) -> None:
    leg = leg_of(world, event, sender)
    if _is_of_other_work(world, leg, event):
        leg = use_id_again(world, event, sender)
    if event.exit_status is not None or event.output:
        world.update(leg, exit_status=event.exit_status, output=event.output)
    if event.trouble:
        world.update(leg, trouble=event.trouble, limited_until=event.until)
    if leg.ignores_ending(inferred=event.inferred):
        return
    evidence = _all_evidence(leg, event)
    if not shows_an_end(evidence):
        # The part may have lowered the budget. The wrapper's next heartbeat tells the command's own.
        world.update(leg, evidence=evidence, budget=None)
        return
    ending = decide(evidence)
    reason = ending.reason or f"leg {leg.number} ended: {ending.outcome.replace('_', ' ')}"
    inferred = event.inferred and not leg.is_concluded
    kept = evidence if inferred or has_a_part(evidence) else ()
    judged: dict[str, Any] = {"inferred": inferred, "evidence": kept, "cause": ending.cause}
    if (leg.state, leg.reason, leg.cause) == (ending.outcome, reason, ending.cause):
        world.update(leg, **judged)
        return
    elapsed, run = _final_elapsed(world, leg, event.elapsed), world.require(Run, leg.run)
    ended = world.move(leg, ending.outcome, reason, elapsed=elapsed, ended_at=world.now, due=None, **judged)
    if leg.state == ending.outcome and run.legs == leg.number:
        _correct_cause(world, world.put(with_cause(replace(run, reason=reason), ending.cause)), ended)


def with_cause(run: Run, cause: str) -> Run:
    """Without a `cause`, the reason of a bad ending stands in for it."""
    if run.state not in BAD_ENDINGS:
        return replace(run, cause="", fingerprint="")
    line = " ".join((cause or run.reason).split())
    line = line if len(line) <= _LONGEST_CAUSE else f"{line[: _LONGEST_CAUSE - 81]}…{line[-80:]}"
    return replace(run, cause=line, fingerprint=fingerprint(line, "" if cause else run.agent))


def fingerprint_of(run: Run) -> str:
    """A bad ending that format 1 stored has only its reason."""
    return run.fingerprint or with_cause(run, "").fingerprint


def _correct_cause(world: World, run: Run, leg: Leg) -> None:
    """A late witness knows more of the same ending."""
    if (kind := INCIDENT_OF_ENDING.get(run.state)) and (incident := find_incident(world, kind, leg.id)):
        world.update(incident, reason=run.cause, fingerprint=run.fingerprint)


def _is_of_other_work(world: World, leg: Leg, event: LegEnded) -> bool:
    """A second own word that comes long after the first cannot be the same leg's."""
    is_second = leg.is_concluded and not event.inferred and not world.require(Run, leg.run).is_open
    return is_second and not has_just_ended(world, leg)


def _bare_verdict(outcome: Outcome, reason: str, *, inferred: bool) -> Evidence:
    return Evidence(witness="exit" if inferred else "own", sign=outcome, reason=reason)


def _final_elapsed(world: World, leg: Leg, reported: float | None) -> float:
    return leg.elapsed + world.watch - leg.seen if reported is None else reported


@on_change(Leg)
def follow_highest_leg(world: World, before: Leg | None, leg: Leg) -> None:
    leg, run = world.require(Leg, leg.id), world.require(Run, leg.run)
    if leg.state not in ALIVE:
        end_stall(world, leg, leg.reason)
    if before is None and leg.number > 1:
        _complete_handoff(world, world.get(Leg, Leg.id_of(run.id, leg.number - 1)))
    if leg.number < run.legs:
        _complete_handoff(world, leg)
    elif (leg.number, leg.state) != (run.legs, run.state):
        _take_state(world, run, leg)


def _complete_handoff(world: World, leg: Leg | None) -> None:
    if leg and leg.may("be_succeeded"):
        how = f"was tried again, after: {leg.cause}" if leg.trouble else "handed off to its successor"
        world.move(leg, "be_succeeded", f"leg {leg.number} {how}", due=None)


def _take_state(world: World, run: Run, leg: Leg) -> None:
    _take_back_incident(world, run, leg)
    at = None if leg.is_open else leg.ended_at
    run = world.move(run, leg.state, leg.reason, legs=leg.number, ended_at=at)
    if run.cause or run.state in BAD_ENDINGS:
        run = world.put(with_cause(run, leg.cause if leg.state in REPORTED else ""))
    if not run.is_open:
        world.count("runs_ended", state=run.state)
    if kind := INCIDENT_OF_ENDING.get(run.state):
        evidence = {"leg": leg.number, "turns": run.turns, "leg_seconds": round(leg.elapsed, 1)}
        raise_incident(
            world,
            kind,
            leg.id,
            run.cause,
            agent=run.agent,
            run=run.id,
            scope=run.scope,
            fingerprint=run.fingerprint,
            evidence=evidence | ({} if leg.exit_status is None else {"exit_status": leg.exit_status}),
            at=at,
        )


def _take_back_incident(world: World, run: Run, leg: Leg) -> None:
    """The run is leaving its state. An earlier use of its id ended as it did, whatever this one does."""
    if (kind := INCIDENT_OF_ENDING.get(run.state)) is None or run.legs <= run.earlier_legs:
        return
    if leg.number == run.legs and run.state in REPORTED:  # A late witness: it never ended so.
        withdraw_incident(world, kind, leg.id, leg.reason)
    else:
        clear_incident(world, kind, Leg.id_of(run.id, run.legs), leg.reason)


@on_change(Leg)
def time_leg(world: World, before: Leg | None, leg: Leg) -> None:
    if before and before.state in _WORKING and leg.state not in _WORKING:
        _observe(world, "leg_duration", leg.elapsed)
    if leg.state == "handed_off" and leg.ended_at:
        _observe(world, "handoff_duration", world.now - leg.ended_at)


def _observe(world: World, name: str, seconds: float) -> None:
    world.count(f"{name}_bucket", index=str(bisect_left(BOUNDS[name], seconds)))
    world.count(f"{name}_sum", seconds)
