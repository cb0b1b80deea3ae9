"""What agents state (findings and claims), the challenges and reviews of it, and the operator's decisions.

A reviewer that objects sends `challenge`, like any agent.
"""

from typing import Literal

from ops_bus.events.base import Count, Event, Id, OperatorEvent, SidecarEvent, Words

Severity = Literal["low", "medium", "high", "critical"]


class FindingRaised(Event, tag="finding"):
    """A problem in the world. The same key again, in the same scope, is another sighting."""

    is_durable = True

    title: Words
    key: str = ""
    severity: Severity = "medium"
    evidence: str = ""
    scope: str = ""
    run: str = ""
    cause: str = ""  # Findings of one scope with one cause are a group. By default, the evidence tells.
    tool: str = ""  # The analyser that made the key, which then alone says which finding this is.
    scan: str = ""  # An id that the findings of one scan share, where that scan is no run.
    hidden: Count = 0  # Set by masking: a hash of what it took from the title and the evidence.


class FindingResolved(Event, tag="finding_resolved"):
    """The agent looked, and the finding is gone. `key` may also be its id, or its title if it has no key."""

    is_durable = True

    key: Words
    scope: str = ""
    run: str = ""
    scan: str = ""


class ScanCompleted(Event, tag="scan_complete"):
    """This run, or else this scan, listed everything: the agent's other findings in the scope are gone."""

    is_durable = True

    scope: str = ""
    run: str = ""
    scan: str = ""
    tools: tuple[str, ...] = ()  # If any are named, what other analysers found is left alone.


OfScan = FindingRaised | FindingResolved | ScanCompleted


class FindingDecided(OperatorEvent, tag="finding_decided"):
    is_durable = True

    finding: Id
    decision: Literal["dismiss", "file", "resolve"]
    reason: str = ""
    with_group: bool = False  # Dismiss or resolve the others of its group too.


class FindingsMerged(OperatorEvent, tag="findings_merged"):
    """The operator says that `finding` is the same problem as `into`."""

    is_durable = True

    finding: Id
    into: Id


class FindingSplit(OperatorEvent, tag="finding_split"):
    """A merged or grouped finding stands alone from now on."""

    is_durable = True

    finding: Id


class ClaimMade(Event, tag="claim"):
    """A value, how it was obtained, and what it counts. The same key and method again is a revision."""

    is_durable = True

    key: Words
    value: int | float | str | bool
    method: Words
    counts: Words
    scope: str = ""
    run: str = ""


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
    is_durable = True

    challenge: Id
    winner: Literal["author", "challenger"]
    reason: str = ""


class ReviewPassed(Event, tag="review_passed"):
    """The reviewer tried to refute the statement, and could not."""

    review: Id
    checked: Words
    run: str = ""  # The reviewer's own, whose tool calls show whether it checked anything.


class ReviewTaken(SidecarEvent, tag="review_taken"):
    """A sidecar offers to run its reviewer command. The first offer holds."""

    review: Id


class ReviewAbandoned(Event, tag="review_abandoned"):
    """The reviewer's process has ended. If it gave no verdict, there is none."""

    review: Id
    reason: str
