"""Decides whether a reviewer's pass counts: it must name a check, and a watched model must have run one."""

import re

from ops_bus.events.findings import ReviewPassed
from ops_bus.events.runs import ToolUsed, TurnTaken
from ops_console.kernel import Refused, Row, Sender, World, on, on_change
from ops_console.rules.challenges.breakdowns import count_miss
from ops_console.rules.challenges.reviews import conclude_review, own_review
from ops_console.rules.challenges.rows import Review
from ops_console.rules.findings.sameness import word_set
from ops_console.rules.runs.rows import ENDED, Run

# Words that name no check. The brief's placeholder is made of them.
_EMPTY = word_set("""
    a agree agreed all and any approve approved be check checked checks command commands confirmed
    correct did didn done everything fine good here holds i is it lgtm look looked looks me n na needed
    no none not nothing null ok okay pass passed placeholder plausible ran reasonable review reviewed
    right run seems sounds t tbd text the this to todo true valid verified was what yes you your
""")


class Diligence(Row):
    """What the reviewer's run with this id has done, apart from giving verdicts."""

    table = "diligence"

    asked_at: float | None = None  # When it last called for a check,
    checked_at: float | None = None  # and when one last returned.
    has_results: bool = False  # Some agents report only what their model asked for.
    passes: tuple[str, ...] = ()  # Reviews that it has passed with no check to show yet.

    def has_checked(self, review: Review, *, is_over: bool = False) -> bool:
        latest = self.asked_at if is_over and not self.has_results else self.checked_at
        return latest is not None and latest >= review.at


@on(ReviewPassed)
def approve(world: World, event: ReviewPassed, sender: Sender) -> None:
    review = own_review(world, event.review, sender)
    if not _names_a_check(event.checked.casefold()):
        raise Refused(f"{event.checked[:80]!r} names no check: say what you ran, and what it showed")
    review.state_after("approve")  # Refuses a review that has its verdict.
    review = world.update(review, checked=event.checked)
    if not event.run:
        _pass(world, review)
        return
    diligence, run = _diligence_of(world, event.run), world.get(Run, event.run)
    _judge(world, world.update(diligence, passes=(*diligence.passes, review.id)))
    # A script has no calls to wait for. That a sidecar's command is a script shows only when it ends.
    if not (review.sidecar or (run and run.turns)):
        _pass(world, world.require(Review, review.id))


def _names_a_check(text: str) -> bool:
    """The words "ran it" name the one in the evidence."""
    return "ran it" in text or not _EMPTY.issuperset(re.findall(r"\w+", text))


@on(TurnTaken, ToolUsed)
def note_calls(world: World, event: TurnTaken | ToolUsed, sender: Sender) -> None:
    if sender.name != world.policy.review.reviewer:
        return
    diligence = _diligence_of(world, event.run)
    for call in event.turn.tools if isinstance(event, TurnTaken) else [event.call]:
        has_returned = isinstance(event, ToolUsed) or call.result is not None
        world.update(diligence, has_results=world.require(Diligence, event.run).has_results or has_returned)
        if not (call.measures and call.measures.checks_nothing):
            world.update(diligence, **{"checked_at" if has_returned else "asked_at": world.now})
    _judge(world, world.require(Diligence, event.run))


@on_change(Run, to=ENDED)
def judge_at_end(world: World, before: Run | None, run: Run) -> None:
    if run.agent == world.policy.review.reviewer:
        _judge(world, _diligence_of(world, run.id))


def _diligence_of(world: World, run: str) -> Diligence:
    return world.get(Diligence, run) or world.create(Diligence, id=run)


def _judge(world: World, diligence: Diligence) -> None:
    """A verdict and the calls before it travel apart, so only the run's end shows that there were none."""
    run, undecided = world.get(Run, diligence.id), []
    is_over = run is not None and not run.is_open
    for review in filter(None, (world.get(Review, each) for each in diligence.passes)):
        if diligence.has_checked(review, is_over=is_over) or (run and is_over and not run.turns):
            _pass(world, review)
        elif not is_over:
            undecided.append(review.id)
        elif review.may("discount"):
            conclude_review(world, review, "discount", f"{review.reviewer} passed it, but ran no check")
            count_miss(world, review)
    if len(undecided) != len(diligence.passes):
        world.update(diligence, passes=tuple(undecided))


def _pass(world: World, review: Review) -> None:
    if review.may("approve"):
        conclude_review(world, review, "approve", f"checked: {review.checked}")
