"""What a report holds. As JSON this is public: every field is present."""

from typing import Literal

from ops_bus.value import Value
from ops_console.queries.needs import Need

BlindSpotKind = Literal[
    "not_watching", "events_missing", "events_rejected", "did_not_run", "no_input", "not_reviewed"
]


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


class Spending(Value, omit_defaults=False):
    """What the night cost."""

    tokens: dict[str, int]
    cost_usd: float | None  # None if any part of it is unknown.
    known_usd: float
    by_agent: dict[str, float | None]  # Of the night's runs, each counted whole.


class BlindSpot(Value, omit_defaults=False):
    """Something that the watch could not see."""

    kind: BlindSpotKind
    text: str


class Report(Value, omit_defaults=False):
    """The account of one night."""

    night: str  # The date on which it began.
    began_at: float
    ends_at: float
    made_at: float
    finished: bool
    watched: float  # The share of the night so far, from 0 to 1.
    first_watched_at: float | None  # When the watch first ran, if that was in this night.
    needs_you: list[Need]  # As of `made_at`, whichever night this is.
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
    challenges: list[ChallengeLine]
    spend: Spending
    blind_spots: list[BlindSpot]
