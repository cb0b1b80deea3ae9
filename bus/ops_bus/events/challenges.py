"""One agent's objection to another's finding or claim, what follows it, and cold review.

A reviewer that objects sends `challenge`, like any agent.
"""

from typing import Literal

from ops_bus.events.base import Event, Id, OperatorEvent, SidecarEvent, Words


class ChallengeRaised(Event, tag="challenge"):
    """An objection to the finding or claim with the id `target`."""

    target: Id
    question: Words


class ChallengeAnswered(Event, tag="challenge_answered"):
    """The author defends or concedes. A blank defence is no answer."""

    challenge: Id
    text: str = ""
    concede: bool = False


class DefenceAccepted(Event, tag="defence_accepted"):
    """The challenger is satisfied."""

    challenge: Id


class ChallengePressed(Event, tag="challenge_pressed"):
    """The challenger is not satisfied."""

    challenge: Id
    text: Words


class ChallengeRuled(OperatorEvent, tag="challenge_ruled"):
    """The operator settles a challenge."""

    challenge: Id
    winner: Literal["author", "challenger"]
    reason: str = ""


class ReviewPassed(Event, tag="review_passed"):
    """The reviewer tried to refute the statement, and could not."""

    review: Id
    checked: Words


class ReviewTaken(SidecarEvent, tag="review_taken"):
    """A sidecar offers to run its reviewer command. The first offer holds."""

    review: Id


class ReviewAbandoned(Event, tag="review_abandoned"):
    """The reviewer's process has ended. If it gave no verdict, there is none."""

    review: Id
    reason: str
