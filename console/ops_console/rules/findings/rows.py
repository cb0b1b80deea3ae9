"""The rows of findings and their sightings."""

from typing import Literal, get_args

from ops_bus.events.findings import Severity
from ops_console.kernel import Queues, Row, Transitions

FindingState = Literal["waiting", "admitted", "held", "filed", "dismissed", "resolved", "withdrawn", "merged"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
UNFILED = ("waiting", "admitted", "held")
GONE = ("dismissed", "resolved", "withdrawn", "merged")  # States in which nothing is asserted any more.
NIGHTS_PER_STEP = 3


class Statement(Row):
    """What an agent asserts and another may challenge or review: a finding or a claim."""

    agent: str
    title: str
    evidence: str = ""
    scope: str = ""
    run: str = ""
    revision: int = 1  # Rises when a claim is revised or a finding reopens.
    challenges: int = 0  # How many are not settled.


class Finding(Statement):
    """A problem that an agent has reported. `reason` says why it holds or lacks a slot."""

    table = "finding"
    # Dismissed ones too, so that agents can be told not to bring them again.
    open_states = (*UNFILED, "filed", "dismissed")
    transitions = Transitions(
        admit=({"waiting"}, "admitted"),
        displace=({"admitted"}, "waiting"),
        file=({*UNFILED, "dismissed", "withdrawn"}, "filed"),
        hold=({"waiting", "admitted"}, "held"),
        release=({"held"}, "waiting"),
        withdraw=(UNFILED, "withdrawn"),
        dismiss=({*UNFILED, "filed", "withdrawn", "resolved"}, "dismissed"),
        resolve=({*UNFILED, "filed", "withdrawn", "dismissed"}, "resolved"),
        reopen=({"resolved", "withdrawn"}, "waiting"),
        merge=({*UNFILED, "filed", "dismissed", "resolved", "withdrawn"}, "merged"),
        split=({"merged"}, "waiting"),
        split_filed=({"merged"}, "filed"),
    )

    state: FindingState
    key: str = ""
    severity: Severity
    sightings: int = 1
    seen_at: float  # The latest sighting.
    waiting_since: int  # A position in the log, since events of one batch share their time.
    nights_waited: int = 0
    night: str = ""  # The id of the night in which it was filed or withdrawn.
    filed_at: float | None = None
    over_cap: bool = False
    merged_into: str = ""

    @property
    def parent(self) -> str:
        return self.merged_into or self.night

    @property
    def standing(self) -> Severity:
        """The severity, raised for the nights waited, but never to critical."""
        level = SEVERITIES.index(self.severity)
        return SEVERITIES[max(level, min(level + self.nights_waited // NIGHTS_PER_STEP, len(SEVERITIES) - 2))]

    @property
    def rank(self) -> tuple[int, int]:
        """Lower is better."""
        return (-SEVERITIES.index(self.standing), self.waiting_since)

    @property
    def queues(self) -> Queues:
        queues = [self.state, f"in {self.scope}"]
        if (self.state, self.severity) == ("waiting", "critical"):
            queues.append("waiting critical")
        return tuple((queue, self.rank) for queue in queues)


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
