"""The rows of findings, their sightings and their groups."""

from typing import Literal, get_args

from ops_bus.events.findings import Severity
from ops_bus.value import Value
from ops_console.kernel import Queues, Row, Transitions

FindingState = Literal[
    "waiting",  # It has no slot under the cap, and competes whenever one is free.
    "admitted",  # It has a slot, and is filed when the night ends.
    "held",  # It cannot get a slot, because it is challenged or keeps coming back after fixes.
    "grouped",  # It shares a cause with another finding, which competes for both.
    "filed",  # It was sent to the destinations in `[filing]`, or else to the top of the report.
    "stale",  # Its agent has stopped reporting it. If it is reported again, it competes again.
    "dismissed",  # You dismissed it. It returns only if it is reported as more severe.
    "resolved",  # It is fixed. If it is reported again, it reopens.
    "withdrawn",  # It lost a challenge.
    "merged",  # It is part of another finding.
]

Change = Literal["", "new", "back", "worse"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
CONTENDING = ("waiting", "admitted")
QUEUED = (*CONTENDING, "held")
UNFILED = (*QUEUED, "grouped")
LIVE = (*UNFILED, "filed")
GONE = ("stale", "dismissed", "resolved", "withdrawn", "merged")  # Nothing is asserted any more.


def level_of(severity: Severity) -> int:
    """Higher is graver."""
    return SEVERITIES.index(severity)


class Statement(Row):
    """What an agent asserts and another may challenge or review: a finding or a claim."""

    agent: str
    title: str
    evidence: str = ""
    scope: str = ""
    run: str = ""
    revision: int = 1  # Rises when a claim is revised or a finding reopens.
    challenges: int = 0  # How many are not settled.


class Witness(Value):
    """The agent that saw a finding last. It alone can show, by leaving it out, that the finding is gone."""

    agent: str
    position: int = 0  # In the log, since events of one batch share their time.
    look: str = ""  # The run or scan in which it saw the finding,
    look_scope: str = ""  # and the scope of that.
    via: str = ""  # The id that it used, which may be that of a merged finding.
    is_repeat: bool = False  # It had seen the finding in an earlier run too.
    missed_by: tuple[str, ...] = ()  # Its good runs since then.


class Fix(Value):
    """When a finding was last resolved."""

    at: float
    position: int
    look: str = ""  # The run or scan that said so.


class Finding(Statement):
    """A problem that an agent has reported. `reason` says why it holds or lacks a slot."""

    table = "finding"
    # Dismissed ones too, so that agents can be told not to bring them again.
    open_states = (*LIVE, "stale", "dismissed")
    transitions = Transitions(
        admit=({"waiting"}, "admitted"),
        displace=({"admitted"}, "waiting"),
        file=({*UNFILED, "stale", "dismissed", "withdrawn"}, "filed"),
        hold=(CONTENDING, "held"),
        release=({"held"}, "waiting"),
        follow=(QUEUED, "grouped"),
        leave_group=({"grouped"}, "waiting"),
        inherit=({"grouped"}, "filed"),
        lapse=(UNFILED, "stale"),
        withdraw=(UNFILED, "withdrawn"),
        dismiss=({*LIVE, "stale", "withdrawn", "resolved"}, "dismissed"),
        resolve=({*LIVE, "stale", "withdrawn", "dismissed"}, "resolved"),
        reopen=({"stale", "dismissed", "resolved", "withdrawn"}, "waiting"),
        refile=({"dismissed", "resolved"}, "filed"),
        merge=({*LIVE, "stale", "dismissed", "resolved", "withdrawn"}, "merged"),
        split=({"merged"}, "waiting"),
        split_filed=({"merged"}, "filed"),
    )

    state: FindingState
    key: str = ""
    tool: str = ""
    severity: Severity
    ruled_out_as: Severity | None = None  # The operator wants no word of it, up to this severity.
    has_eased: bool = False  # It was critical, and its reporter has since said less, or conceded.
    overruled: tuple[str, ...] = ()  # Challengers of this revision against whom the operator has ruled.
    reviewed: int = 0  # The latest revision that has no review to wait for.

    sightings: int = 1
    seen_at: float  # The latest sighting.
    news_at: float | None = None  # When it last came back or turned worse.
    worse_than: Severity | None = None  # What it was before, if it turned worse then.
    reporters: tuple[str, ...] = ()
    witness: Witness | None = None

    waiting_since: int  # A position in the log.
    nights_waited: int = 0
    night: str = ""  # The id of the night in which it was filed or withdrawn.
    filed_at: float | None = None
    over_cap: bool = False
    inherited: str = ""  # The parcel of its group's earlier lead, whose issue is now its own.
    outdated: Literal["", "changed", "worse"] = ""  # How it differs from what was filed.

    fix: Fix | None = None
    fixes: int = 0  # In a row, each after a filing, and none of them the operator's.
    is_recurring: bool = False

    merged_into: str = ""
    is_twin: bool = False  # It was merged for its words, and not by hand.
    namesakes: tuple[str, ...] = ()  # Ids under which one agent has reported it in one look.
    group: str = ""
    marks: tuple[str, ...] | None = None  # What it may share with a group. None in rows of format 1.
    hidden: int = 0  # As in `FindingRaised`.
    is_apart: bool = False  # It was split off, and joins no group.

    @property
    def parent(self) -> str:
        return self.group if self.state == "grouped" else self.merged_into or self.night

    @property
    def level(self) -> int:
        return level_of(self.severity)

    @property
    def apparent_severity(self) -> Severity:
        """What a decision on it covers. The words of one that has eased do not show that it was critical."""
        return "high" if self.has_eased else self.severity

    @property
    def seniority(self) -> tuple[int, int]:
        """Lower is better: the graver first, and then the older."""
        return -self.level, self.waiting_since

    @property
    def age(self) -> tuple[float, int]:
        """Lower is older."""
        return self.at, self.waiting_since

    @property
    def place(self) -> tuple[int, str, int]:
        """Its sort key in the queues for a slot, where one agent's findings of a severity stand together."""
        return -self.level, self.agent, self.waiting_since

    @property
    def parcel(self) -> str:
        """The id of the parcel in which it is filed."""
        return self.inherited or f"{self.id}.{self.revision}"

    @property
    def last_witness(self) -> Witness:
        return self.witness or Witness(agent=self.agent)

    def change_since(self, moment: float) -> Change:
        """One that is new and has turned worse too counts as worse."""
        has_news = self.news_at is not None and self.news_at >= moment
        if has_news and self.worse_than:
            return "worse"
        return "new" if self.at >= moment else "back" if has_news else ""

    @property
    def queues(self) -> Queues:
        state, witness, seniority = self.state, self.last_witness, self.seniority
        queues: Queues = (
            (f"in {self.scope}", (state == "grouped", *seniority)),
            (f"by age in {self.scope}", self.age),
        )
        if state in QUEUED:
            queues += ((state, self.place),)
        if state in CONTENDING:
            queues += (("contending", self.place),)
        if state == "grouped":
            queues += ((f"under {self.group}", seniority),)
        if state in LIVE and not (self.is_apart or self.is_recurring):
            queues += tuple((f"like {mark}", (self.waiting_since,)) for mark in self.marks or ())
        if state != "dismissed":
            queues += ((f"seen by {witness.agent} in {self.scope}", (witness.position,)),)
        if state in UNFILED and witness.is_repeat:
            queues += ((f"repeated by {witness.agent} in {witness.look_scope}", (witness.position,)),)
        if self.outdated:
            queues += (("outdated", ()),)
        return queues if self.marks is not None else (*queues, ("unmarked", (self.at,)))


class Group(Row):
    """Findings with one cause. Members name the group and not its lead, so a new lead changes one row."""

    table = "group"

    lead: str
    size: int = 1  # With the lead.
    has_passed_review: bool = False


class Sighting(Row):
    """One report of a finding."""

    table = "sighting"
    parent_field = "finding"

    finding: str
    agent: str
    title: str
    severity: Severity
    evidence: str = ""
    run: str = ""
