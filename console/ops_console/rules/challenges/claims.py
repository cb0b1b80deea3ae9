"""Claims: figures that agents assert. Two methods that disagree on one key challenge each other."""

import math
import re

from msgspec.structs import replace

from ops_bus.events.findings import ClaimMade
from ops_bus.ids import claim_id
from ops_console.kernel import Refused, Sender, World, on, on_change
from ops_console.rules.challenges.rows import Challenge, Claim, ClaimValue, Revision
from ops_console.rules.challenges.threads import lapse, open_challenge

MAX_METHODS = 20  # For one key.
_FIGURE = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}([,_'’\s]\d{3})+|(?=\.))(\.\d+)?(e[-+]?\d+)?")
_THOUSANDS_MARK = re.compile(r"[,_'’\s]")


@on(ClaimMade)
def make_claim(world: World, event: ClaimMade, sender: Sender) -> None:
    if isinstance(event.value, float) and not math.isfinite(event.value):
        raise Refused(f"the value of {event.key} is {event.value}, which is no number")
    claim = _claim_of(event, sender, world.now)
    known = world.get(Claim, claim.id)
    if known and (known.value, known.counts) == (claim.value, claim.counts):
        world.update(known, made_at=world.now)
        return
    if not known and world.queue_length(Claim, claim.parent) >= MAX_METHODS:
        raise Refused(f"{event.key} is claimed by {MAX_METHODS} methods already, which is the limit")
    claim = world.put(_revised(world, known, claim) if known else claim)
    world.create(
        Revision,
        id=f"{claim.id}/{claim.revision}",
        claim=claim.id,
        number=claim.revision,
        agent=claim.agent,
        value=claim.value,
        counts=claim.counts,
    )
    _cross_check(world, claim)


def _claim_of(event: ClaimMade, sender: Sender, now: float) -> Claim:
    return Claim(
        id=claim_id(event.scope, event.key, event.method),
        at=now,
        made_at=now,
        state="standing",
        agent=sender.name,
        title=f"{event.key} = {event.value}",
        evidence=f"Method: {event.method}\nCounts: {event.counts}",
        scope=event.scope,
        run=event.run,
        key=event.key,
        value=event.value,
        method=event.method,
        counts=event.counts,
    )


def _revised(world: World, old: Claim, new: Claim) -> Claim:
    """What the new claim says, with the old one's history."""
    why = f"revised by {new.agent} from {old.value} to {new.value}"
    if old.may("make_again"):
        old = world.move(old, "make_again", why)
    else:
        world.note(old, why)
    return replace(
        new,
        at=old.at,
        state=old.state,
        reason=old.reason,
        revision=old.revision + 1,
        challenges=old.challenges,
    )


def _cross_check(world: World, claim: Claim) -> None:
    """The later claim is challenged in the name of the earlier one's author, once for each pair."""
    for other in [other for other in world.queue(Claim, claim.parent) if other.id != claim.id]:
        disputes = _disputes(world, claim, other) + _disputes(world, other, claim)
        if _agree(claim.value, other.value, world.policy.review.tolerance):
            for challenge in disputes:
                lapse(world, challenge, "the two methods agree now")
        elif not disputes:
            question = (
                f'"{claim.method}" gives {claim.value} ({claim.counts}), but "{other.method}" gives '
                f"{other.value} ({other.counts}). Which is right, or do they count different things?"
            )
            open_challenge(world, claim, other.agent, question, rival=other.id)


def _disputes(world: World, claim: Claim, rival: Claim) -> list[Challenge]:
    """The open challenges to a claim that this rival caused."""
    return [each for each in world.queue(Challenge, f"on {claim.id}") if each.rival == rival.id]


def _agree(one: ClaimValue, other: ClaimValue, tolerance: float) -> bool:
    first, second = (str(each).strip().casefold() for each in (one, other))
    if _FIGURE.fullmatch(first) and _FIGURE.fullmatch(second):  # Models often quote their numbers.
        numbers = (float(_THOUSANDS_MARK.sub("", each)) for each in (first, second))
        return math.isclose(*numbers, rel_tol=tolerance)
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
        for challenge in _disputes(world, claim, rival):
            lapse(world, challenge, f"{rival.id}, which disagreed, was withdrawn")
