"""The tables that say what to watch for: the night, liveness, loops, spend and findings."""

import zoneinfo
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import force_setattr

from ops_bus.config.table import CommandLine, Table, about, host_only, words_of
from ops_bus.events.findings import Severity
from ops_bus.subjects import checked_name
from ops_bus.times import Duration, checked_zone, time_of_day

_Statements = Literal["findings", "claims"]
_Share = Annotated[float, Meta(ge=0, le=1)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]
_Rate = Annotated[float, Meta(ge=0, le=1e6)] | None


class NightTable(Table):
    """A night is the 24 hours up to `ends_at`."""

    ends_at: Annotated[str, about("HH:MM or HH:MM:SS")] = "07:00"
    timezone: Annotated[str, about("Such as Europe/Berlin; empty means this machine's")] = ""

    def __post_init__(self) -> None:
        time_of_day(self.ends_at)
        checked_zone(self.timezone or "UTC")

    @property
    def zone(self) -> zoneinfo.ZoneInfo:
        return checked_zone(self.timezone or "UTC")


class LegsTable(Table):
    """When a leg counts as lost or stalled."""

    heartbeat: Annotated[Duration, about("Ticks come at a third of this")] = Duration(15)
    lost_after: Annotated[Duration, about("Silence after which a leg is lost")] = Duration(90)
    handoff_within: Annotated[Duration, about("How long a successor may take to start")] = Duration(90)
    no_progress_after: Annotated[Duration, about("Alive, with no turn or tool call")] = Duration(900)
    needs_you_after: Annotated[Duration, about("A wait for a person becomes an incident")] = Duration(60)
    max_legs: Annotated[int, about("A run that needs more is out of time", ge=1)] = 20

    def __post_init__(self) -> None:
        if self.lost_after < 2 * self.heartbeat:
            raise ValueError("lost_after must be at least twice heartbeat, or live legs would be lost")

    @property
    def tick(self) -> float:
        return self.heartbeat / 3

    @property
    def outlasts_outage(self) -> bool:
        """Whether a live leg survives an outage of the watch.

        It may be quiet for a beat before the outage and for one after, and the outage counts as two ticks.
        """
        return self.lost_after >= 3 * self.heartbeat


class RepliesTable(Table):
    """Empty replies."""

    max_nudges: Annotated[int, about("Nudges a run may get, across its legs", ge=0)] = 5


class LoopsTable(Table):
    """When repetition counts as a loop. A threshold of 0 turns its detector off."""

    compression: Annotated[_Share, about("Part of a reply compresses to this share, or less")] = 0.08
    text_copies: Annotated[int, about("A reply ends in this many copies of one passage", ge=0)] = 3
    args_copies: Annotated[int, about("A tool argument ends in this many copies of one passage", ge=0)] = 6
    same_reply: Annotated[int, about("Similar replies, with nothing gained between", ge=0)] = 3
    similarity: Annotated[_Share, about("Share of words that similar replies have in common")] = 0.9
    same_answer: Annotated[int, about("One answer, however short, with no call between", ge=0)] = 8
    same_call: Annotated[int, about("One call and result, with nothing gained between", ge=0)] = 5
    cycle: Annotated[int, about("Calls in a row that go round in a circle", ge=0)] = 5
    near_calls: Annotated[int, about("Rewordings of a call that get the same result again", ge=0)] = 4
    rereads: Annotated[int, about("Compactions in a row that only earlier calls follow", ge=0)] = 2
    same_run: Annotated[int, about("Fresh runs in a row with one failing call and one answer", ge=0)] = 4
    polling_pause: Annotated[Duration, about("A call that works again after this long is polling")] = (
        Duration(55)
    )
    stop: Annotated[bool, about("Stop a run that loops on after its nudge")] = False


class SpendTable(Table):
    """Limits on what agents spend. 0 means no limit."""

    per_run: Annotated[Dollars, about("US dollars for one run, across its legs")] = 0
    per_night: Annotated[Dollars, about("US dollars for all runs of a night")] = 0
    tokens_per_run: Annotated[int, about("Tokens of every sort, for one run", ge=0)] = 0
    tokens_per_night: Annotated[int, about("The same, for all runs of a night", ge=0)] = 0
    warn_at: Annotated[float, about("The share of a limit that raises a warning", gt=0, le=1)] = 0.8


class PriceTable(Table):
    """A model's price in US dollars a million tokens, in place of the built-in one. Put NAME in quotes."""

    input: Annotated[_Rate, about("Required")] = None
    output: Annotated[_Rate, about("Required")] = None
    cache_read: Annotated[_Rate, about("If not set, the same as input")] = None
    cache_write: Annotated[_Rate, about("If not set, the same as input")] = None
    cache_write_1h: Annotated[_Rate, about("Kept for an hour; if not set, the same as cache_write")] = None

    def __post_init__(self) -> None:
        if self.input is None or self.output is None:
            raise ValueError("set both input and output, in US dollars a million tokens")


class FindingsTable(Table):
    """How many findings reach the operator."""

    cap: Annotated[int, about("Slots a night, shared by all agents", ge=0, le=10_000)] = 3
    file_when: Annotated[Literal["morning", "at-once"], about('"morning" or "at-once"')] = "morning"


class ChallengesTable(Table):
    """Objections between agents."""

    answer_within: Annotated[Duration, about("A nightly author is back in 24h")] = Duration(36 * 3600)
    max_open: Annotated[int, about("Challenges one agent may have open at a time", ge=1)] = 5


class ReviewTable(Table):
    """Cold review of findings and claims. It is off until `reviewer`, `cli` or `command` is set."""

    reviewer: Annotated[str, about("The agent that reviews the others' statements")] = ""
    of: Annotated[tuple[_Statements, ...], about("What it reviews")] = ("findings", "claims")
    min_severity: Annotated[Severity, about("Lesser findings are not reviewed")] = "low"
    within: Annotated[Duration, about("Without a verdict by then, it is not_reviewed")] = Duration(12 * 3600)
    cli: Annotated[str, host_only('A ready-made reviewer, such as "claude-code" or "codex"')] = ""
    model: Annotated[str, host_only("The model of `cli`; empty means its own choice")] = ""
    allow: Annotated[tuple[str, ...], host_only('The checks that `cli` may run, such as "pytest -q"')] = ()
    command: Annotated[CommandLine, host_only("Instead of `cli`: your own, with the brief as input")] = ()
    cwd: Annotated[str, host_only("The folder to review in; without one, `cli` can read no files")] = ""
    afresh: Annotated[bool, about("Leave reviews to a sidecar; `cli` or `command` here implies it")] = False
    budget: Annotated[Duration, about("The time that `cli` or `command` gets")] = Duration(900)
    tolerance: Annotated[_Share, about("How far two methods may differ, as a share")] = 0.05

    def __post_init__(self) -> None:
        if self.cli and words_of(self.command):
            raise ValueError("set either cli or command, not both")
        if (self.allow or self.model) and not self.cli:
            raise ValueError("allow and model apply only to cli, which is not set")
        if not all(map(words_of, self.allow)):
            raise ValueError("allow has a blank command")
        if self.cli or words_of(self.command):
            force_setattr(self, "afresh", True)
            force_setattr(self, "reviewer", self.reviewer or "reviewer")
        checked_name(self.reviewer or "reviewer")

    @property
    def can_check_nothing(self) -> bool:
        return bool(self.cli and not (self.cwd or self.allow))
