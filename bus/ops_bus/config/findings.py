"""The tables for findings: the cap, challenges and cold review."""

from typing import Annotated, Literal

from msgspec.structs import force_setattr

from ops_bus.config.table import Table, about, host_only
from ops_bus.config.work import CommandLine, words_of
from ops_bus.events.findings import Severity
from ops_bus.subjects import checked_name
from ops_bus.times import Duration


class FindingsTable(Table):
    """How many findings reach the operator."""

    cap: Annotated[int, about("Slots a night, shared by all agents", ge=0, le=10_000)] = 3
    file_when: Annotated[Literal["morning", "at-once"], about('"morning" or "at-once"')] = "morning"


class ChallengesTable(Table):
    """Objections between agents."""

    answer_within: Annotated[Duration, about("A nightly author is back in 24h")] = Duration(36 * 3600)
    max_open: Annotated[int, about("Challenges one agent may have open at a time", ge=1)] = 5


class ReviewTable(Table):
    """Cold review of findings and claims. It is off until a `reviewer` is named."""

    reviewer: Annotated[str, about("The agent that reviews the others' statements")] = ""
    of: Annotated[tuple[Literal["findings", "claims"], ...], about("What it reviews")] = (
        "findings",
        "claims",
    )
    min_severity: Annotated[Severity, about("Lesser findings are not reviewed")] = "low"
    within: Annotated[Duration, about("Without a verdict by then, it is not_reviewed")] = Duration(12 * 3600)
    command: Annotated[CommandLine, host_only("Started for each review, with the brief as input")] = ()
    afresh: Annotated[bool, about("Leave reviews to a sidecar's command; a command here implies it")] = False
    budget: Annotated[Duration, about("The time that the command gets")] = Duration(900)
    tolerance: Annotated[float, about("How far two methods may differ, as a share", ge=0, le=1)] = 0.05

    def __post_init__(self) -> None:
        if words_of(self.command):
            force_setattr(self, "afresh", True)
            force_setattr(self, "reviewer", self.reviewer or "reviewer")
        checked_name(self.reviewer or "reviewer")
