"""Counts, month by month, what each detector and hook raised and how that was labelled."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise
from typing import Literal

from ops_bus.formatting import format_month
from ops_bus.value import Value
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import BY_HAND, Fire, Label
from ops_console.rules.runs.rows import Run
from ops_console.store.record import Record

Source = Literal["detector", "hook"]

DEFINITIONS = {
    "false_positives": "labelled false_positive / all with a known label",
    "non_compliance": "error_despite_fire / (error_prevented + error_despite_fire)",
}

ENOUGH = 5  # Fewer cases than this say nothing.
_COVERAGE_SHIFT = 0.25
_MIX_SHIFT = 0.5
_VOLUME_SHIFT = 5
_SURPRISING_SILENCE = 3  # With this many expected, chance alone gives none 5% of the time.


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


class SeriesWarning(Value):
    """A reason to distrust the series, `about` a detector, hook or labeller."""

    kind: Literal["not_comparable", "quiet_labeller", "quiet_detector", "false_positives", "failed_labeller"]
    about: str
    text: str


def monthly_series(record: Record, pending: Mapping[str, Label] | None = None) -> list[Month]:
    """In order of source, name and month. `pending` are labels that the record does not have yet."""
    months: dict[tuple[Source, str, str], Month] = {}
    with record.snapshot():
        zone = record.policy().night.zone
        labels = {label.id: label for label in record.rows(Label)} | dict(pending or {})
        targets: Iterable[Incident | Fire] = chain(record.rows(Incident), record.rows(Fire))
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


def warnings_for(record: Record, series: Sequence[Month]) -> list[SeriesWarning]:
    zone = record.policy().night.zone
    runs = Counter(format_month(run.at, zone) for run in record.rows(Run))
    fires: Counter[str] = Counter()
    for month in series:
        fires[month.month] += month.total * (month.source == "hook")
    found: list[SeriesWarning] = []
    for (source, _), group in groupby(series, key=lambda month: (month.source, month.name)):
        months = list(group)
        # A fire log may be all that was imported. Then the other hooks show that work went on.
        by_runs = source == "detector" or runs[months[-1].month]
        inputs, unit = (runs, "runs") if by_runs else (fires, "fires of other hooks")
        found += _quiet_detector(months[-1], inputs, unit)
        found += _mostly_false(months)
        for earlier, later in pairwise(months):
            found += _not_comparable(earlier, later)
        if len(months) > 1:
            found += _absent_producers(*months[-2:])
    return found


def _quiet_detector(last: Month, inputs: Counter[str], unit: str) -> Iterator[SeriesWarning]:
    since = sum(count for month, count in inputs.items() if month > last.month)
    expected = last.total / max(inputs[last.month], last.total) * since
    if expected >= _SURPRISING_SILENCE and last.total >= _SURPRISING_SILENCE:
        text = (
            f"{last.name} has gone quiet: {last.total} in {last.month}, and none in the {since} {unit} since"
        )
        yield SeriesWarning(kind="quiet_detector", about=last.name, text=text)


def _mostly_false(months: list[Month]) -> Iterator[SeriesWarning]:
    for month in months:
        rate = month.false_positives
        if rate.denominator >= ENOUGH and rate.numerator * 2 > rate.denominator:
            text = f"false positives dominate {month.name} in {month.month}: {rate}"
            yield SeriesWarning(kind="false_positives", about=month.name, text=text)


def _absent_producers(earlier: Month, latest: Month) -> Iterator[SeriesWarning]:
    waiting = latest.unknown + latest.skipped
    for producer, count in earlier.producers.items():
        if producer != BY_HAND and min(count, waiting) >= ENOUGH and not latest.producers[producer]:
            text = (
                f"{producer} has gone quiet: it labelled {count} of {latest.name} in {earlier.month}, "
                f"and none in {latest.month}, where {waiting} have no known label"
            )
            yield SeriesWarning(kind="quiet_labeller", about=producer, text=text)


def _not_comparable(earlier: Month, later: Month) -> Iterator[SeriesWarning]:
    if max(earlier.total, later.total) >= ENOUGH and (differences := list(_differences(earlier, later))):
        text = (
            f"{later.name} in {earlier.month} and {later.month} is not comparable: {'; '.join(differences)}"
        )
        yield SeriesWarning(kind="not_comparable", about=later.name, text=text)


def _differences(earlier: Month, later: Month) -> Iterator[str]:
    then, now = earlier.judged / earlier.total, later.judged / later.total
    if abs(then - now) >= _COVERAGE_SHIFT:
        yield f"{then:.0%} had a known label, then {now:.0%}"
    if max(earlier.total, later.total) >= _VOLUME_SHIFT * min(earlier.total, later.total):
        yield f"{earlier.total} cases, then {later.total}"
    if _shift(earlier.producers, later.producers) >= _MIX_SHIFT:
        yield f"labelled by {_shares(earlier.producers)}, then by {_shares(later.producers)}"
    if _shift(earlier.agents, later.agents) >= _MIX_SHIFT:
        yield f"from the agents {_shares(earlier.agents)}, then from {_shares(later.agents)}"
    if earlier.thresholds != later.thresholds:
        yield "its threshold changed"


def _shift(one: Counter[str], other: Counter[str]) -> float:
    """The share of one mix that would have to move to make it the other."""
    these, those = one.total(), other.total()
    if not these or not those:
        return 0
    return sum(abs(one[name] / these - other[name] / those) for name in one | other) / 2


def _shares(mix: Counter[str]) -> str:
    return ", ".join(f"{name or 'unnamed'} {count / mix.total():.0%}" for name, count in mix.most_common(3))
