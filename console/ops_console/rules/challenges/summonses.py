"""The work for which a sidecar starts the reviewer: a cold review, or the reviewer's turn in a challenge."""

from typing import Literal

from ops_bus.events.findings import ReviewAbandoned, ReviewTaken
from ops_bus.ids import content_id
from ops_console.kernel import Queues, Row, Sender, Transitions, World, answers, on, when_due
from ops_console.rules.challenges.breakdowns import count_miss, with_cause_of_run
from ops_console.rules.challenges.briefs import challenge_brief, quoted, review_brief
from ops_console.rules.challenges.reviews import give_up, own_review
from ops_console.rules.challenges.rows import Challenge, Review, statement

STARTS = 3  # For one turn, spread over `challenges.answer_within`.


class Summons(Row):
    """The reviewer is to be started for one turn in a challenge. It is `resting` between two starts."""

    table = "summons"
    open_states = ("pending", "resting")
    transitions = Transitions(
        rest=({"pending"}, "resting"), renew=({"resting"}, "pending"), close=(open_states, "over")
    )

    state: Literal["pending", "resting", "over"]
    challenge: str
    sidecar: str = ""
    starts: int = 0

    @property
    def queues(self) -> Queues:
        about = (f"in {self.challenge}", ())
        return (about, (f"taken by {self.sidecar}", (self.at,))) if self.state == "pending" else (about,)


def summon(world: World, challenge: Challenge) -> None:
    """Call it whenever the challenge has moved."""
    for earlier in list(world.queue(Summons, f"in {challenge.id}")):
        world.move_unnoted(earlier, "close", due=None)
    policy = world.policy.review
    if policy.afresh and challenge.due is not None and challenge.awaited == policy.reviewer:
        new_id = content_id("s", challenge.id, len(challenge.thread))
        world.create(Summons, id=new_id, state="pending", challenge=challenge.id)


@answers("review")
def next_job(world: World, sender: Sender) -> dict[str, object]:
    """What this sidecar has taken, or else what none has. A challenge holds a finding, so it goes first."""
    for name in (sender.name, ""):
        if summons := world.first_in(Summons, f"taken by {name}"):
            return _turn(world, summons) | {"is_yours": bool(name)}
        if review := next(
            (each for each in world.queue(Review, f"taken by {name}") if not each.checked), None
        ):
            return _review(world, review) | {"is_yours": bool(name)}
    return {}


def _review(world: World, review: Review) -> dict[str, object]:
    target = statement(world, review.target)
    return {
        "id": review.id,
        "start": f"{review.id} {review.at}",
        "wants": "verdict",
        "review": review.id,
        "challenge": "",
        "target": target.id,
        "reviewer": review.reviewer,
        "brief": review_brief(review, target),
        "quoted": quoted(target),
    }


def _turn(world: World, summons: Summons) -> dict[str, object]:
    challenge = world.require(Challenge, summons.challenge)
    target, review = statement(world, challenge.target), Review.id_of(challenge.target, challenge.revision)
    return {
        "id": summons.id,
        "start": f"{summons.id} {summons.starts}",
        "wants": "defence" if challenge.is_authors_turn else "reply",
        "review": review if world.get(Review, review) else "",
        "challenge": challenge.id,
        "target": target.id,
        "reviewer": challenge.awaited,
        "brief": challenge_brief(challenge, target),
        "quoted": quoted(target, challenge),
    }


@on(ReviewTaken)
def take(world: World, event: ReviewTaken, sender: Sender) -> None:
    job = world.get(Summons, event.review) or world.get(Review, event.review)
    if job and job.state == "pending" and not job.sidecar:  # Its finding may have lost the slot since.
        world.update(job, sidecar=sender.name)


@on(ReviewAbandoned)
def abandon(world: World, event: ReviewAbandoned, sender: Sender) -> None:
    summons, reason = world.get(Summons, event.review), with_cause_of_run(world, event.reason, event.run)
    if summons is None:
        review = own_review(world, event.review, sender)
        if review.is_open and not review.checked:  # After a pass, the end of its run decides.
            give_up(world, review, reason)
            if not event.cannot_start:  # That is an incident at once.
                count_miss(world, review, event.run)
    elif summons.may("rest") and sender.name == world.policy.review.reviewer:
        world.note(world.require(Challenge, summons.challenge), reason)
        pause = world.policy.challenges.answer_within / STARTS
        world.move_unnoted(summons, "rest", sidecar="", starts=summons.starts + 1, due=world.watch + pause)


@when_due(Summons)
def start_again(world: World, summons: Summons) -> None:
    world.move_unnoted(summons, "renew")
