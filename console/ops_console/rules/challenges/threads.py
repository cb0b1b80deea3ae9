"""Moves a challenge from its question to its settlement, and holds its finding back meanwhile."""

from ops_bus.events.findings import (
    ChallengeAnswered,
    ChallengePressed,
    ChallengeRaised,
    ChallengeRuled,
    DefenceAccepted,
)
from ops_bus.formatting import format_duration
from ops_bus.ids import challenge_id
from ops_console.kernel import Refused, Sender, World, on, on_change, when_due
from ops_console.rules.challenges.briefs import OBJECTION
from ops_console.rules.challenges.rows import Challenge, ThreadEntry, statement
from ops_console.rules.findings.alarms import call_off_alarms, follow_critical
from ops_console.rules.findings.cap import hold_or_release
from ops_console.rules.findings.groups import relieve_lead, same_evidence_as
from ops_console.rules.findings.lifecycle import conclude
from ops_console.rules.findings.rows import GONE, Finding, Statement
from ops_console.rules.watch.nights import tonight

MAX_DEFENCES = 2


def open_challenge(world: World, target: Statement, by: str, question: str, rival: str = "") -> None:
    new_id = challenge_id(target.id, by, question)
    known = world.get(Challenge, new_id)
    if known and (known.is_open or known.revision == target.revision):
        raise Refused(f"{by} has asked this already: challenge {known.id} is {known.state}")
    asked = ThreadEntry(at=world.now, by=by, act="asks", text=question)
    world.create(
        Challenge,
        id=new_id,
        state="open",
        reason=f"waiting for {target.agent} to answer",
        target=target.id,
        title=target.title,
        revision=target.revision,
        author=target.agent,
        rival=rival,
        by=by,
        thread=(*known.thread, asked) if known else (asked,),
        due=_deadline(world),
    )
    world.count("challenges_raised")


@on(ChallengeRaised)
def raise_challenge(world: World, event: ChallengeRaised, sender: Sender) -> None:
    target = statement(world, event.target)
    if target.agent == sender.name:
        raise Refused(f"{sender.name} cannot challenge its own {target.table}")
    if target.state in GONE:
        raise Refused(f"{target.table} {target.id} needs no challenge: {target.reason}")
    if event.question.strip() == OBJECTION:
        raise Refused(f"{OBJECTION!r} is the brief's placeholder: say what you doubt, and why")
    if isinstance(target, Finding) and sender.name in target.overruled:
        raise Refused(f"the operator has ruled for {target.id}, against {sender.name}")
    _require_room(world, target, sender.name)
    open_challenge(world, target, sender.name, event.question)


def _require_room(world: World, target: Statement, by: str) -> None:
    """The reviewer must be able to give every verdict. It may only not start anew in place of a reply."""
    limit = world.policy.challenges.max_open
    if by == world.policy.review.reviewer:
        if own := next(
            (each for each in world.queue(Challenge, f"on {target.id}") if each.awaited == by), None
        ):
            raise Refused(f"challenge {own.id} has a defence: accept it or press it")
    elif world.queue_length(Challenge, f"by {by}") >= limit:
        raise Refused(f"{by} has {limit} challenges open, which is the limit (challenges.max_open)")


@on(ChallengeAnswered)
def answer(world: World, event: ChallengeAnswered, sender: Sender) -> None:
    challenge = _own(world, event.challenge, sender, "answer")
    if event.concede:
        _say(world, challenge, "concede", sender.name, "concedes", event.text)
        return
    if not event.text.strip():
        raise Refused("a blank defence is no answer")
    _require_turn(challenge, sender)
    world.update(challenge, defences=challenge.defences + 1)
    _say(world, challenge, "defend", sender.name, "defends", event.text, due=_deadline(world))


@on(DefenceAccepted)
def accept(world: World, event: DefenceAccepted, sender: Sender) -> None:
    _say(world, _own(world, event.challenge, sender, "accept"), "accept", sender.name, "accepts", "")


@on(ChallengePressed)
def press(world: World, event: ChallengePressed, sender: Sender) -> None:
    challenge = _own(world, event.challenge, sender, "press")
    _require_turn(challenge, sender)
    if challenge.defences >= MAX_DEFENCES:
        _say(world, challenge, "dispute", sender.name, "still disagrees", event.text)
    else:
        _say(world, challenge, "press", sender.name, "presses", event.text, due=_deadline(world))


@on(ChallengeRuled)
def rule(world: World, event: ChallengeRuled, sender: Sender) -> None:
    challenge, winner = world.require(Challenge, event.challenge), event.winner
    _say(world, challenge, f"rule_for_{winner}", sender.name, f"rules for the {winner}", event.reason)


@when_due(Challenge)
def time_out(world: World, challenge: Challenge) -> None:
    waited = format_duration(world.policy.challenges.answer_within)
    world.move(challenge, "time_out", f"no answer from {challenge.awaited} in {waited}")


@on_change(Challenge)
def mark_target(world: World, before: Challenge | None, challenge: Challenge) -> None:
    unsettled = world.queue_length(Challenge, f"on {challenge.target}")
    world.update(statement(world, challenge.target), challenges=unsettled)


@on_change(Statement)
def lapse_with_target(world: World, before: Statement | None, target: Statement) -> None:
    if target.state in GONE:
        for challenge in list(world.queue(Challenge, f"on {target.id}")):
            lapse(world, challenge, f"the {target.table} was {target.state}")


def lapse(world: World, challenge: Challenge, why: str) -> None:
    world.move(challenge, "lapse", why, due=None)


def _say(
    world: World, challenge: Challenge, trigger: str, by: str, act: str, text: str, due: float | None = None
) -> None:
    thread = (*challenge.thread, ThreadEntry(at=world.now, by=by, act=act, text=text))
    world.move(challenge, trigger, f"{by} {act}", thread=thread, due=due)


def _deadline(world: World) -> float:
    return world.watch + world.policy.challenges.answer_within


def _require_turn(challenge: Challenge, sender: Sender) -> None:
    """A late word is welcome, since it saves the operator a look. One out of turn is not."""
    if challenge.state == "unanswered" and challenge.awaited != sender.name:
        raise Refused(f"challenge {challenge.id} waits for {challenge.awaited}, not for {sender.name}")


def _own(world: World, row_id: str, sender: Sender, act: str) -> Challenge:
    challenge = world.require(Challenge, row_id)
    party = challenge.author if act == "answer" else challenge.by
    if sender.name != party:
        raise Refused(f"only {party} may {act} here, not {sender.name}")
    return challenge


@on_change(Challenge)
def follow_challenge(world: World, before: Challenge | None, challenge: Challenge) -> None:
    """A challenged finding is held, and a refuted one is withdrawn."""
    finding = world.get(Finding, challenge.target)
    if finding is None:
        return
    if challenge.state in ("conceded", "upheld"):
        wordings = same_evidence_as(world, finding) if finding.may("withdraw") else []
        for each in (*wordings, finding):
            _refute(world, each, challenge)
        return
    if challenge.state == "overruled":
        world.update(finding, overruled=(*finding.overruled, challenge.by))
    hold_or_release(world, finding)
    relieve_lead(world, finding)


def _refute(world: World, finding: Finding, challenge: Challenge) -> None:
    """A filed one stays filed, but is no longer taken for critical."""
    why = f"challenge {challenge.id} was {challenge.state}"
    if challenge.state == "upheld":
        call_off_alarms(world, world.update(finding, ruled_out_as=finding.apparent_severity), why)
    if finding.may("withdraw"):
        conclude(world, finding, "withdraw", f"withdrawn: {why}", night=tonight(world).id)
    elif finding.severity == "critical":
        follow_critical(world, world.update(finding, has_eased=True))
