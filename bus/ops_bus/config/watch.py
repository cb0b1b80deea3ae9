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
    """A night is the 24 hours up to `ends_at`, named by the date on which it begins."""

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

    heartbeat: Annotated[Duration, about("How often a leg says that it is alive")] = Duration(15)
    lost_after: Annotated[
        Duration, about("Silence after which a leg is lost. At least two heartbeats; keep it above three")
    ] = Duration(90)
    handoff_within: Annotated[Duration, about("How long the next leg may take to start")] = Duration(90)
    no_progress_after: Annotated[
        Duration, about("How long a live leg may go without a turn, tool call or plain output")
    ] = Duration(900)
    needs_you_after: Annotated[
        Duration, about("How long a leg waits for a person before that is an incident")
    ] = Duration(60)
    max_legs: Annotated[int, about("A run that needs more legs ends `out_of_time`", ge=1)] = 20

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
    """An empty reply gets a nudge. A second in a row ends the run as `silent_stop`."""

    max_nudges: Annotated[int, about("The most such nudges in one run, across its legs", ge=0)] = 5


class LoopsTable(Table):
    """When repetition counts as a loop. A threshold of 0 turns its detector off."""

    compression: Annotated[
        _Share, about("4,096 characters of a reply or argument compress to this share, or less")
    ] = 0.08
    text_copies: Annotated[int, about("A reply ends in this many copies of one passage", ge=0)] = 3
    args_copies: Annotated[int, about("A tool argument ends in this many copies of one passage", ge=0)] = 6
    same_reply: Annotated[int, about("This many similar replies, with no progress between them", ge=0)] = 3
    similarity: Annotated[_Share, about("Share of words that similar replies have in common")] = 0.9
    same_answer: Annotated[
        int, about("One answer this many times, with no tool call between. Use 0 for a classifier", ge=0)
    ] = 8
    same_call: Annotated[
        int, about("One call gives the same result this many times, with no progress between", ge=0)
    ] = 5
    cycle: Annotated[int, about("This many calls in a row go round in a circle", ge=0)] = 5
    near_calls: Annotated[int, about("This many rewordings of a call get the same result", ge=0)] = 4
    rereads: Annotated[
        int, about("After this many compactions in a row, the agent only repeats earlier calls", ge=0)
    ] = 2
    same_run: Annotated[
        int, about("This many runs in a row leave one call failing and give one answer", ge=0)
    ] = 4
    polling_pause: Annotated[
        Duration, about("A successful call that is repeated after this long is polling, not a loop")
    ] = Duration(55)
    stop: Annotated[bool, about("Stop a run if detectors fire three more times after its nudge")] = False


class SpendTable(Table):
    """Limits on what agents spend. 0 means no limit."""

    per_run: Annotated[Dollars, about("US dollars for one run, across its legs")] = 0
    per_night: Annotated[Dollars, about("US dollars for all runs of a night")] = 0
    tokens_per_run: Annotated[int, about("Tokens for one run, cache reads included", ge=0)] = 0
    tokens_per_night: Annotated[int, about("The same, for all runs of a night", ge=0)] = 0
    warn_at: Annotated[float, about("The share of a limit that raises a `spend` incident", gt=0, le=1)] = 0.8


class PriceTable(Table):
    """A model's price in US dollars per million tokens, in place of the built-in one. Put NAME in quotes. It
    matches in any case, and with a provider before it or a date after it.
    """

    input: Annotated[_Rate, about("Required")] = None
    output: Annotated[_Rate, about("Required")] = None
    cache_read: Annotated[_Rate, about("If not set, the same as input")] = None
    cache_write: Annotated[_Rate, about("If not set, the same as input")] = None
    cache_write_1h: Annotated[
        _Rate, about("For one-hour cache writes; if not set, the same as `cache_write`")
    ] = None

    def __post_init__(self) -> None:
        if self.input is None or self.output is None:
            raise ValueError("set both input and output, in US dollars a million tokens")


class FindingsTable(Table):
    """How many findings are filed."""

    cap: Annotated[
        int, about("The most findings filed in one night, for all agents together", ge=0, le=10_000)
    ] = 3
    file_when: Annotated[
        Literal["morning", "at-once"],
        about('"morning" or "at-once". A critical finding with a slot is always filed at once'),
    ] = "morning"


class ChallengesTable(Table):
    """Objections between agents."""

    answer_within: Annotated[
        Duration, about("How long each side has to reply before the challenge needs you")
    ] = Duration(36 * 3600)
    max_open: Annotated[
        int, about("Unsettled challenges that one agent may have; the reviewer has no limit", ge=1)
    ] = 5


class ReviewTable(Table):
    """Review of findings and claims by another agent. `reviewer`, `cli` or `command` turns it on."""

    reviewer: Annotated[
        str, about('The name of the reviewing agent; "reviewer" if `cli` or `command` is set')
    ] = ""
    of: Annotated[tuple[_Statements, ...], about("What it reviews")] = ("findings", "claims")
    min_severity: Annotated[Severity, about("Lesser findings are not reviewed")] = "low"
    within: Annotated[Duration, about("With no verdict after this long, the review is `not_reviewed`")] = (
        Duration(12 * 3600)
    )
    cli: Annotated[
        str, host_only('A ready-made reviewer: "claude-code", "codex", "gemini" or "opencode"')
    ] = ""
    model: Annotated[str, host_only("The model of `cli`; empty means its own choice")] = ""
    allow: Annotated[
        tuple[str, ...],
        host_only('Commands that `cli` may run, such as "pytest -q". It may add paths, but no options'),
    ] = ()
    command: Annotated[
        CommandLine,
        host_only(
            "Your own reviewer, instead of `cli`. It gets its brief on standard input, and ids in "
            "`OPS_TARGET`, `OPS_REVIEW` and `OPS_CHALLENGE`"
        ),
    ] = ()
    cwd: Annotated[str, host_only("The folder to review in; without one, `cli` can read no files")] = ""
    afresh: Annotated[
        bool, about("A sidecar starts the reviewer for each review; `cli` or `command` implies it")
    ] = False
    budget: Annotated[
        Duration, about("The time limit of one start of `cli` or `command`; a check gets half")
    ] = Duration(900)
    tolerance: Annotated[
        _Share, about("Two claims on one key that differ by more than this share open a challenge")
    ] = 0.05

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
