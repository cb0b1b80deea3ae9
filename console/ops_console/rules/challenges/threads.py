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
from ops_console.rules.challenges.rows import Challenge, ThreadEntry, statement
from ops_console.rules.findings.cap import allot_slots
from ops_console.rules.findings.rows import GONE, Finding, Statement
from ops_console.rules.inbox import cancel_messages, send_message
from ops_console.rules.watch.nights import tonight

MAX_DEFENCES = 2


def open_challenge(world: World, target: Statement, by: str, question: str, rival: str = "") -> None:
    new_id = challenge_id(target.id, by, question)
    known = world.get(Challenge, new_id)
    if known and (known.is_open or known.revision == target.revision):
        raise Refused(f"{by} has asked this already: challenge {known.id} is {known.state}")
    asked = ThreadEntry(at=world.now, by=by, act="asks", text=question)
    challenge = world.create(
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
    )
    world.count("challenges_raised")
    _await_reply(world, challenge, f'{by} challenges your {target.table} "{target.title[:300]}": {question}')


@on(ChallengeRaised)
def raise_challenge(world: World, event: ChallengeRaised, sender: Sender) -> None:
    target, limit = statement(world, event.target), world.policy.challenges.max_open
    if target.agent == sender.name:
        raise Refused(f"{sender.name} cannot challenge its own {target.table}")
    if target.state in GONE:
        raise Refused(f"{target.table} {target.id} needs no challenge: {target.reason}")
    if world.queue_length(Challenge, f"by {sender.name}") >= limit:
        raise Refused(f"{sender.name} has {limit} challenges open, which is the limit (challenges.max_open)")
    open_challenge(world, target, sender.name, event.question)


@on(ChallengeAnswered)
def answer(world: World, event: ChallengeAnswered, sender: Sender) -> None:
    challenge = _own(world, event.challenge, sender, "answer")
    if event.concede:
        _say(world, challenge, "concede", sender.name, "concedes", event.text)
        return
    if not event.text.strip():
        raise Refused("a blank defence is no answer")
    world.update(challenge, defences=challenge.defences + 1)
    challenge = _say(world, challenge, "defend", sender.name, "defends", event.text)
    _await_reply(world, challenge, f'{sender.name} defends "{challenge.title[:300]}": {event.text}')


@on(DefenceAccepted)
def accept(world: World, event: DefenceAccepted, sender: Sender) -> None:
    _say(world, _own(world, event.challenge, sender, "accept"), "accept", sender.name, "accepts", "")


@on(ChallengePressed)
def press(world: World, event: ChallengePressed, sender: Sender) -> None:
    challenge = _own(world, event.challenge, sender, "press")
    if challenge.defences >= MAX_DEFENCES:
        _say(world, challenge, "dispute", sender.name, "still disagrees", event.text)
    else:
        news = f'{sender.name} is not satisfied about "{challenge.title[:300]}": {event.text}'
        _await_reply(world, _say(world, challenge, "press", sender.name, "presses", event.text), news)


@on(ChallengeRuled)
def rule(world: World, event: ChallengeRuled, sender: Sender) -> None:
    challenge, winner = world.require(Challenge, event.challenge), event.winner
    _say(world, challenge, f"rule_for_{winner}", sender.name, f"rules for the {winner}", event.reason)


@when_due(Challenge)
def time_out(world: World, challenge: Challenge) -> None:
    silent = challenge.author if challenge.state == "open" else challenge.by
    why = f"no answer from {silent} in {format_duration(world.policy.challenges.answer_within)}"
    cancel_messages(world, challenge.id, why)
    world.move(challenge, "time_out", why)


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
    cancel_messages(world, challenge.id, why)
    world.move(challenge, "lapse", why, due=None)


def _say(world: World, challenge: Challenge, trigger: str, by: str, act: str, text: str) -> Challenge:
    thread = (*challenge.thread, ThreadEntry(at=world.now, by=by, act=act, text=text))
    challenge = world.move(challenge, trigger, f"{by} {act}", thread=thread, due=None)
    cancel_messages(world, challenge.id, "the challenge has moved on")
    return challenge


def _await_reply(world: World, challenge: Challenge, news: str) -> None:
    """Tell the party whose turn it is, and set its deadline."""
    world.update(challenge, due=world.watch + world.policy.challenges.answer_within)
    if challenge.state == "open":
        text = f"{news}\nAnswer challenge {challenge.id}: defend or concede."
        send_message(world, challenge.author, "challenge", text, about=challenge.id)
    else:
        text = f"{news}\nAccept or press challenge {challenge.id}."
        send_message(world, challenge.by, "answer", text, about=challenge.id)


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
    if challenge.state in ("conceded", "upheld") and finding.may("withdraw"):
        why = f"withdrawn: challenge {challenge.id} was {challenge.state}"
        world.move(finding, "withdraw", why, night=tonight(world).id)
    elif finding.challenges and finding.may("hold") and finding.severity != "critical":
        world.move(finding, "hold", f"held: challenged by {challenge.by}")
    elif not finding.challenges and finding.may("release"):
        world.move(finding, "release", "waiting: its challenge is settled, and it competes again")
    allot_slots(world)
