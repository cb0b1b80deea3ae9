"""One score for each run or leg, sorted by what is known of it."""

from dataclasses import dataclass, field
from typing import Literal

from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.store.record import Record

# `normal` raised no incident. `other` is a real loop that this detector is not there to catch.
Group = Literal["normal", "false_positive", "real", "unlabelled", "other"]


@dataclass
class Scores:
    setting: str
    counts: str  # What one score is.
    threshold: float
    unit: Literal["count", "ratio", "seconds"]
    direction: Literal["at least", "at most"] = "at least"
    floor: float = 0  # The lowest value that the setting accepts.
    skipped: int = 0  # Cases that the record cannot score.
    cases: list[tuple[float, Group]] = field(default_factory=list)

    def of(self, *groups: Group) -> list[float]:
        return sorted(score for score, group in self.cases if group in groups)


def group_of(record: Record, incident: Incident | None) -> Group:
    if incident is None:
        return "normal"
    label = record.get(Label, incident.id)
    if label is None or not label.is_known:
        return "unlabelled"
    return "real" if label.value == "real" else "false_positive"
