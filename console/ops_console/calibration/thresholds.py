"""Describes how a detector's scores are spread, and proposes a threshold or shows the trade-off."""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, get_args

from msgspec.structs import replace

from ops_bus.value import Value
from ops_console.calibration.scores import (
    Group,
    Scores,
    liveness_scores,
    liveness_settings,
    loop_scores,
    loop_settings,
)
from ops_console.calibration.waits import Progress
from ops_console.store.record import Record

BINS = 12
MAX_CHOICES = 8


class UnknownSetting(ValueError):
    """No detector has it."""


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
    verdict: Literal["no_scores", "no_real", "no_normal", "gap", "below_floor", "overlap"] = "no_scores"
    gap: tuple[float, float] | None = None  # The most extreme normal score, and the mildest real one.
    floor: float = 0  # The lowest value that the setting accepts.
    proposed: float | None = None
    trade_off: list[ThresholdChoice] = []


def calibrate(
    record: Record, names: Sequence[str] = (), on_progress: Progress | None = None
) -> list[Calibration]:
    """Of the settings that are named, or of all. Only those of [legs] need a pass over the log."""
    with record.snapshot():
        policy = record.policy()
        of_loops, of_legs = loop_settings(policy), liveness_settings(policy)
        chosen = _chosen(names, of_loops + of_legs)
        found = loop_scores(record) if set(of_loops).intersection(chosen) else []
        found += liveness_scores(record, on_progress) if set(of_legs).intersection(chosen) else []
    by_setting = {scores.setting: scores for scores in found}
    return [calibration_of(by_setting[setting]) for setting in chosen]


def _chosen(names: Sequence[str], settings: list[str]) -> list[str]:
    known = {spelling: each for each in settings for spelling in (each, each.partition(".")[2])}
    if unknown := [name for name in names if name not in known]:
        raise UnknownSetting(f"no detector has the setting {unknown[0]!r}: use {', '.join(settings)}")
    return [known[name] for name in names] or settings


def calibration_of(scores: Scores) -> Calibration:
    found = _distribution(scores)
    normal, real = scores.of("normal", "false_positive"), scores.of("real")
    if not scores.cases:
        return found
    if not real or not normal:
        return replace(found, verdict="no_normal" if real else "no_real")
    if gap := _gap(scores, normal, real):
        if scores.direction == "at least" and scores.floor > real[0]:
            return replace(found, verdict="below_floor", gap=gap)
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
        floor=scores.floor,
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
