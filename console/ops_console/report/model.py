"""What a report holds. As JSON this is public: every field is present."""

from collections.abc import Mapping
from typing import Literal

from ops_bus.recovery import Trouble
from ops_bus.value import Value
from ops_console.queries.needs import Need

BlindSpotKind = Literal[
    "not_watching",
    "events_missing",
    "events_rejected",
    "did_not_run",
    "no_input",
    "not_reviewed",
    "hooks_off",
]
# A muted agent's are silenced. A worker's that met the provider's trouble are requeued.
Standing = Literal["needs_you", "silenced", "acknowledged", "imported", "requeued"]


class Failure(Value, omit_defaults=False):
    """The runs that ended badly with one cause, in one scope."""

    cause: str
    scope: str
    agents: list[str]
    count: int
    endings: dict[str, int]  # By state.
    run: str  # The latest.
    runs: list[str]
    incidents: list[str]
    first_at: float
    last_at: float
    standing: dict[Standing, int]  # Counts its runs. This and what follows are as of `made_at`.
    needs: list[str]  # The ids of the lines of `needs_you` that stand for any of them.
    worked_since: list[str]  # The agents that have had a good run in the scope since their last of these.
    recovered_at: float | None  # When the last of the agents did, if all have.
    tries: int  # This and what follows are of the latest run.
    gave_up: str | None  # Why it was not tried again, though it had retries.
    retried_as: str | None  # The operator's latest retry of it,
    retry_state: str | None  # and how that stands.

    @property
    def is_settled(self) -> bool:
        return set(self.standing) <= {"acknowledged", "requeued"}


class TriedRun(Value, omit_defaults=False):
    """A run that has had more than one try, or waits for its next."""

    run: str
    agent: str
    scope: str
    state: str
    tries: int
    troubles: Mapping[Trouble, int]  # Counts the tries that another followed.
    waited: float  # Seconds, for usage limits.
    resumes: int  # After it had ended.
    cost_usd: float | None
    verified_by: str | None
    waits_for: Literal["limit", "outage"] | None
    goes_on_at: float | None


class RepeatLine(Value, omit_defaults=False):
    """A job whose runs end well, and yet keep meeting one error."""

    id: str  # Of its incident.
    agent: str
    reason: str
    state: str


class NudgeLine(Value, omit_defaults=False):
    """What a model said after a nudge."""

    agent: str
    run: str
    answer: str


class FindingLine(Value, omit_defaults=False):
    """A finding as the report lists it."""

    id: str
    title: str
    severity: str
    state: str
    agent: str
    sightings: int
    last_seen_at: float
    worse_than: str | None  # Its earlier severity, if it has turned worse since the night began.
    group_size: int  # 1 if it stands alone.
    nights_waited: int
    over_cap: bool
    review: str | None  # The state of its cold review. None if none was asked for.
    url: str
    delivery: str  # In words. Empty if there is no destination.


class ChallengeLine(Value, omit_defaults=False):
    """A challenge that was raised in the night, or was still open."""

    id: str
    title: str
    by: str
    author: str
    state: str
    question: str


class Cost(Value, omit_defaults=False):
    """What one agent or one model cost."""

    name: str
    tokens: dict[str, int]
    cost_usd: float | None
    known_usd: float


class Spending(Value, omit_defaults=False):
    """What the night cost."""

    tokens: dict[str, int]
    cost_usd: float | None  # None if any part of it is unknown.
    known_usd: float
    by_agent: dict[str, float | None]  # Of the night's runs, each counted whole.
    by_model: dict[str, float | None]
    agents: list[Cost]  # The same two in full, the dearest first.
    models: list[Cost]


class BlindSpot(Value, omit_defaults=False):
    """Something that the watch could not see."""

    kind: BlindSpotKind
    text: str


class History(Value, omit_defaults=False):
    """The night with which imported history ends."""

    night: str
    runs: int
    failures: list[Failure]


class Report(Value, omit_defaults=False):
    """The account of one night, or of the period from some moment until now."""

    night: str  # The date on which it began; of a period, its first night.
    is_period: bool
    timezone: str  # The night's.
    began_at: float
    ends_at: float
    made_at: float
    finished: bool
    watched: float  # The share of the night so far, from 0 to 1.
    first_watched_at: float | None  # When the watch first ran, if that was in this night.
    needs_you: list[Need]  # As of `made_at`, whichever night this is.
    failures: list[Failure]
    # These two are only in the report of the latest nights, where nothing else would show them.
    failures_since: list[Failure]  # Silenced or imported, since the night ended.
    history: History | None  # If the night has no runs, and the latest that there is was imported.
    recovered: list[TriedRun]  # Done, but not at the first try.
    unfinished: list[TriedRun]  # Held up, and still open at `made_at`.
    repeating: list[RepeatLine]  # Acknowledged or silenced, and still so at `made_at`.
    silenced: int  # Incidents that began before its end and are silenced now, apart from those of `failures`.
    cap: int
    filed: list[FindingLine]
    filed_tonight: list[FindingLine]  # As of `made_at`. Empty if this night is tonight.
    admitted: list[FindingLine]  # These two are as of `made_at` too, the best-ranked first.
    waiting: list[FindingLine]
    new: list[FindingLine]  # First seen, back or worse since the night began, and without a slot.
    runs: dict[str, int]  # By state.
    runs_by_agent: dict[str, dict[str, int]]
    incidents: dict[str, int]  # By kind.
    nudges: dict[str, int]  # By outcome.
    nudge_answers: list[NudgeLine]
    challenges: list[ChallengeLine]
    spend: Spending
    blind_spots: list[BlindSpot]
