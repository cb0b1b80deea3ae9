"""What agents state (findings and claims), the challenges and reviews of it, and the operator's decisions.

A reviewer that objects sends `challenge`, like any agent.
"""

from typing import Literal

from ops_bus.events.base import Count, Event, Id, OperatorEvent, SidecarEvent, Words

Severity = Literal["low", "medium", "high", "critical"]


class FindingRaised(Event, tag="finding"):
    """A problem that the agent found. The same `key` in the same scope is the same finding, seen again."""

    is_durable = True

    title: Words
    key: str = ""  # By default, the title.
    severity: Severity = "medium"
    evidence: str = ""  # What was seen, and how to see it again.
    scope: str = ""
    run: str = ""
    # Findings of one scope with one cause form a group. By default it is read from the evidence.
    cause: str = ""
    tool: str = ""  # The analyser that made the key. Such a finding is never merged for its wording.
    scan: str = ""  # An id for a scan that is not a run. `emit` and sensors fill it in.
    hidden: Count = 0  # A hash of what was masked. Leave it out.


class FindingResolved(Event, tag="finding_resolved"):
    """The agent looked, and the finding is gone. `key` may also be its id, or its title if it has no key."""

    is_durable = True

    key: Words
    scope: str = ""
    run: str = ""
    scan: str = ""  # As in `finding`.


class ScanCompleted(Event, tag="scan_complete"):
    """This run or scan listed everything, so the agent's other findings in the scope are resolved."""

    is_durable = True

    scope: str = ""
    run: str = ""
    scan: str = ""  # As in `finding`.
    tools: tuple[str, ...] = ()  # If given, only these analysers' findings are resolved.


OfScan = FindingRaised | FindingResolved | ScanCompleted


class FindingDecided(OperatorEvent, tag="finding_decided"):
    """The operator dismisses, files or resolves a finding."""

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
    """A `value`, the `method` that gave it, and a sentence on what it `counts`. The same key and method again
    revises it.
    """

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
    """The challenger accepts the defence."""

    challenge: Id


class ChallengePressed(Event, tag="challenge_pressed"):
    """The challenger rejects the defence."""

    challenge: Id
    text: Words


class ChallengeRuled(OperatorEvent, tag="challenge_ruled"):
    """The operator settles a challenge."""

    is_durable = True

    challenge: Id
    winner: Literal["author", "challenger"]
    reason: str = ""


class ReviewPassed(Event, tag="review_passed"):
    """The reviewer tried to refute the finding or claim, and could not."""

    review: Id
    checked: Words  # What it ran. Text that names no check is refused.
    run: str = ""  # The reviewer's run, whose tool calls show whether it checked anything.


class ReviewTaken(SidecarEvent, tag="review_taken"):
    """A sidecar offers to run its reviewer command. The first offer holds."""

    review: Id


class ReviewAbandoned(Event, tag="review_abandoned"):
    """The reviewer's process ended, or never began. With no verdict, the review is `not_reviewed`."""

    review: Id
    reason: str
    run: str = ""  # The reviewer's, if it was started.
    cannot_start: bool = False  # Its program or folder is missing, say. That is an incident at once.
