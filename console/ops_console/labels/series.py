"""Counts, month by month, what each detector and hook raised and how that was labelled."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from ops_bus.formatting import format_month
from ops_bus.value import Value
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Fire, Label
from ops_console.store.record import Record

Source = Literal["detector", "hook"]


class Rate(Value):
    """A ratio with its definition and the cases left out of it. `value` is None when the denominator is 0."""

    name: str
    counts: str  # What it counts, in words.
    numerator: int
    denominator: int
    value: float | None
    unknown: int
    skipped: int

    def __str__(self) -> str:
        return f"{self.value:.0%} ({self.numerator}/{self.denominator})" if self.value is not None else "-"


DEFINITIONS = {
    "false_positives": "labelled false_positive / all with a known label",
    "non_compliance": "error_despite_fire / (error_prevented + error_despite_fire)",
}


@dataclass
class Month:
    """One detector's or hook's counts of the cases that happened in a month, whenever labelled."""

    month: str  # YYYY-MM, in the night's time zone.
    source: Source
    name: str
    total: int = 0
    unknown: int = 0  # Labelled `unknown`.
    skipped: int = 0  # Not labelled at all.
    labels: Counter[str] = field(default_factory=Counter)  # The known ones by value,
    producers: Counter[str] = field(default_factory=Counter)  # and by producer.
    agents: Counter[str] = field(default_factory=Counter)
    thresholds: set[float] = field(default_factory=set)

    @property
    def judged(self) -> int:
        return self.labels.total()

    @property
    def false_positives(self) -> Rate:
        return self._rate("false_positives", self.labels["false_positive"], self.judged)

    @property
    def non_compliance(self) -> Rate:
        despite = self.labels["error_despite_fire"]
        return self._rate("non_compliance", despite, despite + self.labels["error_prevented"])

    @property
    def rates(self) -> list[Rate]:
        return (
            [self.false_positives, self.non_compliance] if self.source == "hook" else [self.false_positives]
        )

    def count(self, target: Incident | Fire, label: Label | None) -> None:
        self.total += 1
        self.agents[target.agent] += 1
        if isinstance(target, Incident) and "threshold" in target.evidence:
            self.thresholds.add(target.evidence["threshold"])
        if label is None:
            self.skipped += 1
        elif label.is_known:
            self.labels[label.value] += 1
            self.producers[label.producer] += 1
        else:
            self.unknown += 1

    def _rate(self, name: str, numerator: int, denominator: int) -> Rate:
        return Rate(
            name=name,
            counts=DEFINITIONS[name],
            numerator=numerator,
            denominator=denominator,
            value=numerator / denominator if denominator else None,
            unknown=self.unknown,
            skipped=self.skipped,
        )


def monthly_series(record: Record, pending: Mapping[str, Label] | None = None) -> list[Month]:
    """In order of source, name and month. `pending` are labels that the record does not have yet."""
    months: dict[tuple[Source, str, str], Month] = {}
    with record.snapshot():
        zone = record.policy().night.zone
        labels = {label.id: label for label in record.rows(Label)} | dict(pending or {})
        for targets in (record.rows(Incident), record.rows(Fire)):
            for target in targets:
                (source, name), month = source_of(target), format_month(target.at, zone)
                if (source, name, month) not in months:
                    months[source, name, month] = Month(month, source, name)
                months[source, name, month].count(target, labels.get(target.id))
    return [months[key] for key in sorted(months)]


def source_of(target: Incident | Fire) -> tuple[Source, str]:
    if isinstance(target, Fire):
        return "hook", target.hook
    detector = target.evidence.get("detector")
    return "detector", f"{target.kind}/{detector}" if detector else target.kind
