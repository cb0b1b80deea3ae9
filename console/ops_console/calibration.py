"""Calibration: each detector's scores over the history, and a threshold between normal and real cases."""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, get_args

from msgspec.structs import replace

from ops_bus.events import codec
from ops_bus.events.runs import (
    Compacted,
    HandedOff,
    Heartbeat,
    LegEnded,
    LegEvent,
    Progressed,
    StatusChanged,
    ToolUsed,
    TurnTaken,
)
from ops_bus.value import Value
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.loops.detectors import DETECTORS, Detector
from ops_console.rules.loops.verdicts import LOOP, LoopScores
from ops_console.rules.runs.rows import Leg
from ops_console.store.pruning import whole_log
from ops_console.store.record import Record

# `normal` raised no incident. `other` is a real loop that this detector is not there to catch.
Group = Literal["normal", "false_positive", "real", "unlabelled", "other"]


# By the kind of incident: its setting in [legs], and what one score is.
_DETECTORS = {
    "lost": ("lost_after", "for each leg, its longest silence"),
    "handoff_dropped": ("handoff_within", "for each handoff, the wait for the successor"),
    "no_progress": ("no_progress_after", "for each leg, the longest time alive with no turn or tool call"),
    "needs_you": ("needs_you_after", "for each leg that waited for a person, its longest wait"),
}
_STALL_IN = {"running": "no_progress", "needs_you": "needs_you"}


BINS = 12
MAX_CHOICES = 8


@dataclass
class Scores:
    """All the scores of one detector, with the setting that is its threshold."""

    setting: str
    counts: str  # What one score is.
    threshold: float
    unit: Literal["count", "ratio", "seconds"]
    direction: Literal["at least", "at most"] = "at least"
    floor: float = 0  # The lowest value that the setting accepts.
    skipped: int = 0  # Cases that the record cannot score.
    cases: list[tuple[float, Group]] = field(default_factory=list)

    def of(self, *groups: Group) -> list[float]:
        """The scores of these groups, lowest first."""
        return sorted(score for score, group in self.cases if group in groups)


@dataclass(slots=True)
class _LegTimes:
    """Follows one leg through the log, and keeps its longest wait for each kind of incident."""

    began: float
    seen: float
    progressed: float
    status: str = "running"
    handed_off: float | None = None
    is_over: bool = False
    has_sidecar: bool = False
    longest: dict[str, float] = field(default_factory=dict)

    def follow(self, event: LegEvent, watch: float) -> None:
        self.note_wait("lost", watch - self.seen)
        self.seen = watch
        if isinstance(event, Heartbeat):
            self.has_sidecar = bool(event.sidecar)
            if self.status in _STALL_IN:
                self.note_wait(_STALL_IN[self.status], watch - self.progressed)
        elif isinstance(event, TurnTaken | ToolUsed | Compacted | Progressed):
            self.progressed = watch
        elif isinstance(event, StatusChanged) and event.status != self.status:
            self.status, self.progressed = event.status, watch
        elif isinstance(event, HandedOff | LegEnded):
            self.is_over, self.handed_off = True, watch if isinstance(event, HandedOff) else None

    def note_wait(self, kind: str, seconds: float) -> None:
        self.longest[kind] = max(seconds, self.longest.get(kind, 0))


class Bin(Value):
    """One bar of a histogram: the scores from `low` and below `high`. The last bar includes `high`."""

    low: float
    high: float
    cases: dict[str, int]  # By group.


class ThresholdChoice(Value):
    """One possible threshold, with the real and the normal cases on which it would fire."""

    threshold: float
    real_caught: int
    real: int
    false_alarms: int
    normal: int


class Calibration(Value, omit_defaults=False):
    """The distribution of one detector's scores, and the advice on its threshold."""

    setting: str
    counts: str
    unit: str
    direction: str
    threshold: float
    count: int
    skipped: int
    min: float | None = None
    p01: float | None = None
    median: float | None = None
    p99: float | None = None
    max: float | None = None
    histogram: list[Bin] = []
    verdict: Literal["no_scores", "no_real", "no_normal", "gap", "overlap"] = "no_scores"
    gap: tuple[float, float] | None = None  # The most extreme normal score, and the mildest real one.
    proposed: float | None = None
    trade_off: list[ThresholdChoice] = []


def group_of(record: Record, incident: Incident | None) -> Group:
    if incident is None:
        return "normal"
    label = record.get(Label, incident.id)
    if label is None or not label.is_known:
        return "unlabelled"
    return "real" if label.value == "real" else "false_positive"


def loop_scores(record: Record) -> list[Scores]:
    """The rules keep each run's most extreme scores, so these need no pass over the log."""
    loops = record.policy().loops
    incidents = {each.run: each for each in record.rows(Incident) if each.kind == LOOP.name}
    found = {detector: _no_scores(detector, getattr(loops, detector.name)) for detector in DETECTORS}
    for run in record.rows(LoopScores):
        incident = incidents.get(run.id)
        group = group_of(record, incident)
        raised_by = incident and incident.evidence.get("detector")
        for detector, scores in found.items():
            if (score := run.scores.get(detector.name)) is not None:
                is_its_own = raised_by == detector.name or detector.fires(score, loops)
                score = math.floor(score) if scores.unit == "count" else score  # As a threshold sees it.
                scores.cases.append((score, "other" if group == "real" and not is_its_own else group))
    return list(found.values())


def _no_scores(detector: Detector, threshold: float) -> Scores:
    return Scores(
        setting=detector.setting,
        counts="for each run, N where " + detector.says.replace("{:g}", "N"),
        threshold=threshold,
        unit="count" if isinstance(threshold, int) else "ratio",
        direction=detector.direction,
    )


def liveness_scores(record: Record) -> Iterator[Scores]:
    settings, legs = record.policy().legs, _follow_legs(record)
    incidents = {(each.kind, each.key): each for each in record.rows(Incident) if each.kind in _DETECTORS}
    for kind, (key, counts) in _DETECTORS.items():
        floor = 2 * settings.heartbeat if kind == "lost" else settings.heartbeat
        scores = Scores(f"legs.{key}", counts, getattr(settings, key), "seconds", floor=floor)
        for leg, times in legs.items():
            if kind not in times.longest:
                continue
            incident = incidents.get((kind, Leg.id_of(*leg)))
            # Without an incident, the silence of a leg that a sidecar beats for may be the sidecar's.
            is_ambiguous = kind == "lost" and times.has_sidecar and times.longest[kind] > settings.lost_after
            if is_ambiguous and incident is None:
                scores.skipped += 1
            else:
                scores.cases.append((times.longest[kind], group_of(record, incident)))
        yield scores


def _follow_legs(record: Record) -> dict[tuple[str, int], _LegTimes]:
    tags = {codec.tag_of(kind) for kind in codec.event_types() if issubclass(kind, LegEvent)}
    legs: dict[tuple[str, int], _LegTimes] = {}
    for entry in whole_log(record):
        if entry.type in tags and isinstance(event := entry.event, LegEvent):
            times = legs.get((event.run, event.leg))
            if times is None:
                legs[event.run, event.leg] = times = _LegTimes(entry.watch, entry.watch, entry.watch)
            if not times.is_over:
                times.follow(event, entry.watch)
    _count_unended_waits(legs, record.clock().watch)
    return legs


def _count_unended_waits(legs: dict[tuple[str, int], _LegTimes], end: float) -> None:
    """A silence that never ended counts up to the end of the record."""
    for (run, number), times in legs.items():
        if not times.is_over:
            times.note_wait("lost", end - times.seen)
        elif times.handed_off is not None:
            successor = legs.get((run, number + 1))
            times.note_wait("handoff_dropped", (successor.began if successor else end) - times.handed_off)


def calibrate(record: Record) -> list[Calibration]:
    with record.snapshot():
        return [calibration_of(scores) for scores in (*loop_scores(record), *liveness_scores(record))]


def calibration_of(scores: Scores) -> Calibration:
    found = _distribution(scores)
    normal, real = scores.of("normal", "false_positive"), scores.of("real")
    if not scores.cases:
        return found
    if not real or not normal:
        return replace(found, verdict="no_normal" if real else "no_real")
    if gap := _gap(scores, normal, real):
        return replace(found, verdict="gap", gap=gap, proposed=_threshold_in(scores, *gap))
    return replace(found, verdict="overlap", trade_off=_trade_off(scores, normal, real))


def _distribution(scores: Scores) -> Calibration:
    ordered = scores.of(*get_args(Group))

    def quantile(share: float) -> float | None:
        return ordered[max(math.ceil(share * len(ordered)) - 1, 0)] if ordered else None

    return Calibration(
        setting=scores.setting,
        counts=scores.counts,
        unit=scores.unit,
        direction=scores.direction,
        threshold=scores.threshold,
        count=len(ordered),
        skipped=scores.skipped,
        min=quantile(0),
        p01=quantile(0.01),
        median=statistics.median(ordered) if ordered else None,
        p99=quantile(0.99),
        max=quantile(1),
        histogram=_histogram(scores, _edges(scores, ordered[0], ordered[-1])) if ordered else [],
    )


def _histogram(scores: Scores, edges: list[float]) -> list[Bin]:
    bins = [Bin(low=low, high=high, cases={}) for low, high in pairwise(edges)]
    for score, group in scores.cases:
        cases = bins[min(bisect_right(edges, score), len(bins)) - 1].cases
        cases[group] = cases.get(group, 0) + 1
    return bins


def _edges(scores: Scores, low: float, high: float) -> list[float]:
    """Ratios are spaced evenly. Counts and times have long tails, so each bin is a multiple of the last."""
    if scores.unit == "ratio":
        inner = [round(low + (high - low) * step / BINS, 3) for step in range(1, BINS)]
    else:
        start, high = max(low, 1), high + (scores.unit == "count")
        inner = [round(start * (high / start) ** (step / BINS)) for step in range(BINS)]
    return [low, *sorted({edge for edge in inner if low < edge < high}), high]


def _gap(scores: Scores, normal: list[float], real: list[float]) -> tuple[float, float] | None:
    if scores.direction == "at least":
        return (normal[-1], real[0]) if normal[-1] < real[0] else None
    return (normal[0], real[-1]) if normal[0] > real[-1] else None


def _threshold_in(scores: Scores, normal: float, real: float) -> float:
    """A round number near the gap's geometric mean, since scores spread over orders of magnitude."""
    middle = math.sqrt(normal * real) or (normal + real) / 2
    if scores.unit == "count":
        return max(round(middle), math.floor(normal) + 1)
    if scores.unit == "seconds":
        # A dead leg's silence has no end, and each second of threshold delays the news of it.
        middle = max(min(middle, 2 * normal), scores.floor)
    low, high = sorted((normal, real))
    shorter = (float(f"{middle:.{digits}g}") for digits in (2, 3, 4))
    return next((each for each in shorter if max(low, scores.floor - 1e-9) < each < high), middle)


def _trade_off(scores: Scores, normal: list[float], real: list[float]) -> list[ThresholdChoice]:
    """From the strictest threshold to the most sensitive. None is better than another in both ways."""

    def reached(ordered: list[float], level: float) -> int:
        if scores.direction == "at least":
            return len(ordered) - bisect_left(ordered, level)
        return bisect_right(ordered, level)

    levels = sorted(set(real), reverse=scores.direction == "at least")
    best = list({reached(normal, level): level for level in levels}.items())
    step = max((len(best) - 1) / (MAX_CHOICES - 1), 1)
    shown = [best[round(index * step)] for index in range(min(len(best), MAX_CHOICES))]
    return [
        ThresholdChoice(
            threshold=level,
            real_caught=reached(real, level),
            real=len(real),
            false_alarms=false_alarms,
            normal=len(normal),
        )
        for false_alarms, level in shown
    ]
