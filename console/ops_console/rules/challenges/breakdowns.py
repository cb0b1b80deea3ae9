"""Notices a reviewer that does not work: it cannot start, or review after review gets no verdict."""

from ops_bus.events.findings import ReviewAbandoned
from ops_bus.events.watch import PolicyApplied
from ops_console.kernel import Row, Sender, World, on, on_change
from ops_console.rules.challenges.rows import Review
from ops_console.rules.incidents import (
    Incident,
    IncidentKind,
    clear_incident,
    holding_incident,
    raise_incident,
    withdraw_incident,
)
from ops_console.rules.runs.endings import BAD_ENDINGS
from ops_console.rules.runs.rows import Run

BROKEN_REVIEWER = IncidentKind(
    "broken_reviewer",
    raised="The reviewer cannot start. Or three reviews in a row get no verdict, and no failed run of the "
    "reviewer has an incident that says why.",
    clears="A review gets a verdict, or `review.reviewer` changes. If it could not start: it starts.",
    is_noun=True,
)
MAX_MISSES = 3
# The incident's keys. They are two, so that acknowledging one trouble does not hide the other.
_START, _VERDICTS = "start", "verdicts"


class Misses(Row):
    """The reviews in a row that got no verdict from the reviewer with this name."""

    table = "misses"

    count: int = 0
    review: str = ""  # The latest,
    run: str = ""  # and the reviewer's run for it, if a sidecar started one.


def with_cause_of_run(world: World, reason: str, run_id: str) -> str:
    """The sidecar knows only the exit status."""
    run = world.get(Run, run_id)
    return f"{reason}: {run.cause}" if run and run.cause else reason


def count_miss(world: World, review: Review, run: str = "") -> None:
    """Call it when a review has become `not_reviewed` through the reviewer's doing."""
    review = world.require(Review, review.id)
    if review.reviewer != world.policy.review.reviewer:
        return
    before = world.get(Misses, review.reviewer)
    count = before.count + 1 if before else 1
    world.put(Misses(id=review.reviewer, count=count, review=review.id, run=run))
    if count >= MAX_MISSES and not _has_failed(world, review.reviewer):
        reason = f"{count} reviews in a row got no verdict; the latest: {review.reason}"
        raise_incident(world, BROKEN_REVIEWER, _VERDICTS, reason, agent=review.reviewer)


def _has_failed(world: World, reviewer: str) -> bool:
    own = (each for each in world.open(Incident) if each.agent == reviewer)
    return any(each.kind in BAD_ENDINGS and not each.is_over for each in own)


@on(ReviewAbandoned)
def note_start(world: World, event: ReviewAbandoned, sender: Sender) -> None:
    if sender.name != world.policy.review.reviewer:
        return
    if event.cannot_start:
        raise_incident(world, BROKEN_REVIEWER, _START, event.reason, agent=sender.name)
    elif event.run:
        clear_incident(world, BROKEN_REVIEWER, _START, "the reviewer has started")


@on_change(Run, to=BAD_ENDINGS)
def explain_late(world: World, before: Run | None, run: Run) -> None:
    """The run's end and the sidecar's word travel apart, so the cause may come second."""
    if run.agent != world.policy.review.reviewer:
        return
    misses, run = world.get(Misses, run.agent), world.require(Run, run.id)
    if misses is None or misses.run != run.id:
        return
    review = world.get(Review, misses.review)
    if review and run.cause not in review.reason:
        world.update(review, reason=with_cause_of_run(world, review.reason, run.id))
        incident = holding_incident(world, BROKEN_REVIEWER, _VERDICTS)
        if incident and incident.occurrences == 1:
            withdraw_incident(world, BROKEN_REVIEWER, _VERDICTS, "its failed run has an incident")


@on_change(Review)
def clear_at_verdict(world: World, before: Review | None, review: Review) -> None:
    if review.state in ("passed", "challenged") and review.reviewer == world.policy.review.reviewer:
        if misses := world.get(Misses, review.reviewer):
            world.remove(misses)
        for key in (_START, _VERDICTS):
            clear_incident(world, BROKEN_REVIEWER, key, "a review got a verdict")


@on(PolicyApplied)
def clear_at_replacement(world: World, event: PolicyApplied, sender: Sender) -> None:
    for key in (_START, _VERDICTS):
        incident = holding_incident(world, BROKEN_REVIEWER, key)
        if incident and incident.agent != world.policy.review.reviewer:
            clear_incident(world, BROKEN_REVIEWER, key, f"{incident.agent} is no longer the reviewer")
