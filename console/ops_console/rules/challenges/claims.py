"""Claims: figures that agents assert. Two methods that disagree on one key challenge each other."""

import math
import re
from typing import Any

from ops_bus.events.findings import ClaimMade
from ops_bus.ids import claim_id
from ops_console.kernel import Refused, Sender, World, on, on_change
from ops_console.rules.challenges.rows import (
    Challenge,
    Claim,
    ClaimValue,
    Revision,
)
from ops_console.rules.challenges.threads import lapse, open_challenge

MAX_METHODS = 20  # For one key.
_FIGURE = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")


@on(ClaimMade)
def make_claim(world: World, event: ClaimMade, sender: Sender) -> None:
    if isinstance(event.value, float) and not math.isfinite(event.value):
        raise Refused(f"the value of {event.key} is {event.value}, which is no number")
    known = world.get(Claim, claim_id(event.scope, event.key, event.method))
    if known and (known.value, known.counts) == (event.value, event.counts):
        world.update(known, made_at=world.now)
        return
    claim = _revise(world, known, event, sender) if known else _create(world, event, sender)
    revision_id = f"{claim.id}/{claim.revision}"
    said: dict[str, Any] = {"agent": claim.agent, "value": claim.value, "counts": claim.counts}
    world.put(Revision(id=revision_id, at=world.now, claim=claim.id, number=claim.revision, **said))
    _cross_check(world, claim)


def _create(world: World, event: ClaimMade, sender: Sender) -> Claim:
    claim = Claim(
        id=claim_id(event.scope, event.key, event.method),
        at=world.now,
        made_at=world.now,
        state="standing",
        agent=sender.name,
        title=f"{event.key} = {event.value}",
        evidence=_evidence(event),
        scope=event.scope,
        run=event.run,
        key=event.key,
        value=event.value,
        method=event.method,
        counts=event.counts,
    )
    if world.queue_length(Claim, claim.parent) >= MAX_METHODS:
        raise Refused(f"{event.key} is claimed by {MAX_METHODS} methods already, which is the limit")
    return world.put(claim)


def _revise(world: World, claim: Claim, event: ClaimMade, sender: Sender) -> Claim:
    why = f"revised by {sender.name} from {claim.value} to {event.value}"
    if claim.may("make_again"):
        world.move(claim, "make_again", why)
    else:
        world.note(claim, why)
    return world.update(
        claim,
        revision=claim.revision + 1,
        made_at=world.now,
        agent=sender.name,
        title=f"{event.key} = {event.value}",
        evidence=_evidence(event),
        run=event.run,
        value=event.value,
        counts=event.counts,
    )


def _evidence(event: ClaimMade) -> str:
    return f"Method: {event.method}\nCounts: {event.counts}"


def _cross_check(world: World, claim: Claim) -> None:
    """The later claim is challenged in the name of the earlier one's author, once for each pair."""
    for other in [other for other in world.queue(Claim, claim.parent) if other.id != claim.id]:
        disputes = [
            challenge
            for target, rival in ((claim, other), (other, claim))
            for challenge in world.queue(Challenge, f"on {target.id}")
            if challenge.rival == rival.id
        ]
        if _agree(claim.value, other.value, world.policy.review.tolerance):
            for challenge in disputes:
                lapse(world, challenge, "the two methods agree now")
        elif not disputes:
            question = (
                f'"{claim.method}" gives {claim.value} ({claim.counts}), but "{other.method}" gives '
                f"{other.value} ({other.counts}). Which is right, or do they count different things?"
            )
            open_challenge(world, claim, other.agent, question, rival=other.id)


def _agree(one: ClaimValue, other: ClaimValue, tolerance: float) -> bool:
    first, second = (str(each).strip().casefold() for each in (one, other))
    if _FIGURE.fullmatch(first) and _FIGURE.fullmatch(second):  # Models often quote their numbers.
        return math.isclose(float(first), float(second), rel_tol=tolerance)
    return first == second


@on_change(Challenge)
def follow_challenge(world: World, before: Challenge | None, challenge: Challenge) -> None:
    claim = world.get(Claim, challenge.target)
    if claim is None:
        return
    # An author who revises and then concedes gives up the old value, not the new one.
    is_lost = challenge.state in ("conceded", "upheld") and challenge.revision == claim.revision
    if is_lost and claim.may("withdraw"):
        world.move(claim, "withdraw", f"challenge {challenge.id} was {challenge.state}")
    elif claim.challenges and claim.may("challenge"):
        world.move(claim, "challenge", f"challenged by {challenge.by}")
    elif not claim.challenges and claim.may("restore"):
        world.move(claim, "restore", "its challenges are settled")


@on_change(Claim)
def lapse_with_rival(world: World, before: Claim | None, rival: Claim) -> None:
    if rival.state != "withdrawn":
        return
    for claim in list(world.queue(Claim, rival.parent)):
        for challenge in list(world.queue(Challenge, f"on {claim.id}")):
            if challenge.rival == rival.id:
                lapse(world, challenge, f"{rival.id}, which disagreed, was withdrawn")
