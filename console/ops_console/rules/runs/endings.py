"""Ends a leg by what its witnesses report. `ops_bus.endings.decide` weighs all that they have said."""

from typing import cast

from ops_bus.endings import Evidence, Outcome, decide
from ops_bus.events.runs import HandedOff, LegEnded
from ops_bus.subjects import Sender
from ops_console.kernel import World, on
from ops_console.rules.runs.legs import has_just_ended, leg_of, use_id_again
from ops_console.rules.runs.rows import REPORTED, Leg, Run


@on(HandedOff)
def hand_off(world: World, event: HandedOff, sender: Sender) -> None:
    leg = leg_of(world, event, sender)
    if leg.may_hand_off:
        world.move(
            leg,
            "hand_off",
            f"leg {leg.number} is handing off",
            elapsed=_final_elapsed(world, leg, event.elapsed),
            ended_at=world.now,
            inferred=False,
            due=world.watch + world.policy.legs.handoff_within,
        )


@on(LegEnded)
def end(world: World, event: LegEnded, sender: Sender) -> None:
    leg = leg_of(world, event, sender)
    if _is_of_other_work(world, leg, event):
        leg = use_id_again(world, event, sender)
    if event.exit_status is not None or event.output:
        world.update(leg, exit_status=event.exit_status, output=event.output)
    if leg.ignores_ending(inferred=event.inferred):
        return
    evidence = dict.fromkeys([*_heard(leg), *_told(event)])
    ending = decide(evidence)
    reason = ending.reason or f"leg {leg.number} ended: {ending.outcome.replace('_', ' ')}"
    inferred = event.inferred and not leg.is_concluded
    world.update(leg, inferred=inferred, evidence=tuple(evidence) if inferred else ())
    if (leg.state, leg.reason) == (ending.outcome, reason):
        return
    elapsed, run = _final_elapsed(world, leg, event.elapsed), world.require(Run, leg.run)
    world.move(leg, ending.outcome, reason, elapsed=elapsed, ended_at=world.now, due=None)
    if leg.state == ending.outcome and run.legs == leg.number:
        world.update(run, reason=reason)


def _is_of_other_work(world: World, leg: Leg, event: LegEnded) -> bool:
    """A second own word that comes long after the first cannot be the same leg's."""
    is_second = leg.is_concluded and not event.inferred and not world.require(Run, leg.run).is_open
    return is_second and not has_just_ended(world, leg)


def _heard(leg: Leg) -> tuple[Evidence, ...]:
    if leg.evidence or leg.state not in REPORTED:
        return leg.evidence
    return (_bare_verdict(cast(Outcome, leg.state), leg.reason, inferred=leg.inferred),)


def _told(event: LegEnded) -> tuple[Evidence, ...]:
    if event.inferred and event.evidence:
        return event.evidence
    return (_bare_verdict(event.outcome, event.reason, inferred=event.inferred),)


def _bare_verdict(outcome: Outcome, reason: str, *, inferred: bool) -> Evidence:
    return Evidence(witness="exit" if inferred else "own", sign=outcome, reason=reason)


def _final_elapsed(world: World, leg: Leg, reported: float | None) -> float:
    return leg.elapsed + world.watch - leg.seen if reported is None else reported
