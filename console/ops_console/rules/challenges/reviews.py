"""Cold review: another agent sees a statement and its evidence, and tries to refute it.

A finding is reviewed only once it has a slot. A crash or a silence of the reviewer is never approval.
"""

from ops_bus.events.findings import ChallengeRaised, ClaimMade, FindingRaised
from ops_bus.events.watch import PolicyApplied
from ops_bus.formatting import format_duration
from ops_bus.ids import claim_id, finding_id
from ops_console.kernel import Refused, Sender, World, on, on_change, when_due
from ops_console.rules.challenges.breakdowns import count_miss
from ops_console.rules.challenges.briefs import brief_for_inbox
from ops_console.rules.challenges.rows import Claim, Review, statement
from ops_console.rules.findings.cap import allot_slots, is_for_review
from ops_console.rules.findings.lifecycle import merge_target
from ops_console.rules.findings.rows import GONE, Finding, Group, Statement
from ops_console.rules.inbox import cancel_messages, is_pending, send_message


@on_change(Finding)
def follow_slot(world: World, before: Finding | None, finding: Finding) -> None:
    finding = world.require(Finding, finding.id)
    if finding.state in ("admitted", "filed"):
        _review_finding(world, finding)
    elif finding.state not in GONE:
        _take_back(world, finding)


@on(FindingRaised)
def review_worse(world: World, event: FindingRaised, sender: Sender) -> None:
    """A sighting can lift a finding that has a slot to `review.min_severity`."""
    finding = merge_target(world, world.require(Finding, finding_id(event.scope, event.key, event.title)))
    if finding.state == "admitted":
        _review_finding(world, finding)


@on(PolicyApplied)
def follow_policy(world: World, event: PolicyApplied, sender: Sender) -> None:
    for finding in list(world.queue(Finding, "admitted")):
        _review_finding(world, finding)


@on(ClaimMade)
def review_claim(world: World, event: ClaimMade, sender: Sender) -> None:
    claim, policy = world.require(Claim, claim_id(event.scope, event.key, event.method)), world.policy.review
    is_wanted = "claims" in policy.of and policy.reviewer not in ("", claim.agent) and claim.state not in GONE
    if is_wanted and not _review_of(world, claim):
        _request(world, claim)


def _review_finding(world: World, finding: Finding) -> None:
    if not is_for_review(world.policy.review, finding):
        return
    review, group = _review_of(world, finding), world.get(Group, finding.group)
    if review is None and not (group and group.has_passed_review):
        _request(world, finding)
    elif review is None or not review.is_open:
        _stop_waiting(world, finding)


def _review_of(world: World, target: Statement) -> Review | None:
    return world.get(Review, Review.id_of(target.id, target.revision))


def _request(world: World, target: Statement) -> None:
    policy = world.policy.review
    for earlier in list(world.queue(Review, f"of {target.id}")):
        give_up(world, earlier, "it was revised first")
    review = world.create(
        Review,
        id=Review.id_of(target.id, target.revision),
        state="pending",
        reason=f"waiting for {policy.reviewer}",
        target=target.id,
        revision=target.revision,
        title=target.title,
        reviewer=policy.reviewer,
        due=world.watch + policy.within,
    )
    if not policy.afresh:
        send_message(world, policy.reviewer, "review", brief_for_inbox(review, target), about=review.id)


def _take_back(world: World, finding: Finding) -> None:
    """It has lost its slot. A review that nobody has begun is asked for again if it regains one."""
    for review in list(world.queue(Review, f"of {finding.id}")):
        if is_pending(world, review.id) or (world.policy.review.afresh and not review.sidecar):
            cancel_messages(world, review.id, "the finding no longer has a slot")
            world.remove(review)


@on(ChallengeRaised)
def note_objection(world: World, event: ChallengeRaised, sender: Sender) -> None:
    review = _review_of(world, statement(world, event.target))
    if review and review.reviewer == sender.name and review.may("challenge"):
        conclude_review(world, review, "challenge", event.question)


@when_due(Review)
def time_out(world: World, review: Review) -> None:
    waited = format_duration(world.policy.review.within)
    give_up(world, review, f"no verdict from {review.reviewer} in {waited}")
    count_miss(world, review)


@on_change(Statement)
def drop_with_target(world: World, before: Statement | None, target: Statement) -> None:
    if target.state in GONE:
        for review in list(world.queue(Review, f"of {target.id}")):
            give_up(world, review, f"the {target.table} was {target.state} first")


@on_change(Review)
def tell_finding(world: World, before: Review | None, review: Review) -> None:
    """As a reaction, so that an objection has held the finding before "at-once" may file it."""
    finding = world.get(Finding, review.target)
    if finding is None or review.is_open or finding.revision != review.revision:
        return
    if group := world.get(Group, finding.group):
        world.update(group, has_passed_review=review.state == "passed")
    _stop_waiting(world, finding)


def _stop_waiting(world: World, finding: Finding) -> None:
    world.update(finding, reviewed=finding.revision)
    allot_slots(world)


def own_review(world: World, review_id: str, sender: Sender) -> Review:
    review = world.require(Review, review_id)
    if review.reviewer != sender.name:
        raise Refused(f"review {review.id} is for {review.reviewer}, not for {sender.name}")
    return review


def give_up(world: World, review: Review, why: str) -> None:
    if review.may("give_up"):
        conclude_review(world, review, "give_up", why)


def conclude_review(world: World, review: Review, trigger: str, why: str) -> None:
    world.count("reviews", outcome=world.move(review, trigger, why, due=None).state)
    cancel_messages(world, review.id, "the review is over")
