"""The rows of challenges, claims and reviews."""

from typing import Literal

from ops_bus.ids import content_id
from ops_bus.value import Value
from ops_console.kernel import Queues, Refused, Row, Transitions, World
from ops_console.rules.findings.rows import Finding, Statement

ClaimValue = int | float | str | bool
ChallengeState = Literal[
    "open",  # It waits for the author's answer.
    "answered",  # The author has defended, and the challenger must accept or press.
    "disputed",  # The challenger pressed after a second defence. It needs your ruling.
    # One side was silent for `challenges.answer_within`. It needs you; a late answer still counts.
    "unanswered",
    "conceded",  # The author gave way. The finding is withdrawn, unless it was filed.
    "dropped",  # The challenger accepted the defence.
    "upheld",  # You ruled for the challenger. The finding is withdrawn, unless it was filed.
    "overruled",  # You ruled for the author. That challenger cannot challenge the finding again.
    "moot",  # Its target is gone, or the two claims now agree.
]

FOR_OPERATOR = ("disputed", "unanswered")
UNSETTLED = ("open", "answered", *FOR_OPERATOR)


class ThreadEntry(Value):
    """One thing that a party to a challenge has said."""

    at: float
    by: str
    act: str
    text: str = ""


class Challenge(Row):
    """The objection of the agent `by` to a finding or claim of the agent `author`."""

    table = "challenge"
    parent_field = "target"
    open_states = UNSETTLED
    transitions = Transitions(
        defend=({"open", "unanswered"}, "answered"),
        press=({"answered", "unanswered"}, "open"),
        dispute=({"answered", "unanswered"}, "disputed"),
        time_out=({"open", "answered"}, "unanswered"),
        concede=(UNSETTLED, "conceded"),
        accept=(UNSETTLED, "dropped"),
        rule_for_challenger=(UNSETTLED, "upheld"),
        rule_for_author=(UNSETTLED, "overruled"),
        lapse=(UNSETTLED, "moot"),
    )

    state: ChallengeState
    target: str
    title: str
    revision: int
    author: str
    by: str
    thread: tuple[ThreadEntry, ...]
    defences: int = 0
    rival: str = ""  # The claim that disagrees, if that is what opened the challenge.

    @property
    def is_authors_turn(self) -> bool:
        return self.thread[-1].act != "defends"

    @property
    def awaited(self) -> str:
        """The agent whose turn it is. Empty once it is settled or disputed."""
        if not self.is_open or self.state == "disputed":
            return ""
        return self.author if self.is_authors_turn else self.by

    @property
    def queues(self) -> Queues:
        # One that opened by itself was not `by`'s choice, so it does not count towards that agent's limit.
        names = (f"on {self.target}", f"awaiting {self.awaited}", *([] if self.rival else [f"by {self.by}"]))
        return tuple((name, (self.at,)) for name in names)


class Claim(Statement):
    """A figure that an agent asserts: the latest value of one key by one method."""

    table = "claim"
    open_states = ("standing", "challenged")
    transitions = Transitions(
        challenge=({"standing"}, "challenged"),
        restore=({"challenged"}, "standing"),
        withdraw=({"standing", "challenged"}, "withdrawn"),
        make_again=({"withdrawn"}, "standing"),
    )

    state: Literal[
        "standing",  # No challenge to it is unsettled.
        "challenged",  # A challenge to it is unsettled.
        "withdrawn",  # It lost a challenge.
    ]
    key: str
    value: ClaimValue
    method: str
    counts: str
    made_at: float

    @property
    def parent(self) -> str:
        return content_id("key", self.scope, self.key)

    @property
    def queues(self) -> Queues:
        return ((self.parent, ()),)


class Revision(Row):
    """One of the values that a claim has had."""

    table = "revision"
    parent_field = "claim"

    claim: str
    number: int
    agent: str
    value: ClaimValue
    counts: str


class Review(Row):
    """A request that another agent try to refute one revision of a finding or claim."""

    table = "review"
    parent_field = "target"
    open_states = ("pending",)
    transitions = Transitions(
        approve=({"pending", "not_reviewed"}, "passed"),
        challenge=({"pending", "not_reviewed", "passed"}, "challenged"),
        give_up=({"pending"}, "not_reviewed"),
        discount=({"pending", "passed"}, "not_reviewed"),
    )

    state: Literal[
        "pending",  # It waits for the reviewer.
        "passed",  # The reviewer checked the finding or claim, and could not refute it.
        "challenged",  # The reviewer raised a challenge.
        "not_reviewed",  # The reviewer gave no verdict in time, or passed it without checking anything.
    ]
    target: str
    revision: int
    title: str
    reviewer: str
    sidecar: str = ""  # The one that runs the reviewer's command.
    checked: str = ""  # What the reviewer says that it ran.

    @staticmethod
    def id_of(target: str, revision: int) -> str:
        return content_id("v", target, revision)

    @property
    def queues(self) -> Queues:
        return ((f"taken by {self.sidecar}", (self.at,)), (f"of {self.target}", (self.at,)))


def statement(world: World, statement_id: str) -> Statement:
    """The finding or claim with this id."""
    found = world.get(Finding, statement_id) or world.get(Claim, statement_id)
    if found is None:
        raise Refused(f"there is no finding or claim {statement_id}")
    return found
