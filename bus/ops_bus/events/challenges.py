"""One agent's objection to another's finding or claim, and what follows."""

from typing import Literal

from ops_bus.events.base import Event, Id, OperatorEvent, Words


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
    challenge: Id
    winner: Literal["author", "challenger"]
    reason: str = ""
