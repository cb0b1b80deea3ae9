"""The spread of one detector's scores, and the advice that follows from it."""

import math
import statistics
from bisect import bisect_right
from collections import Counter
from itertools import pairwise
from typing import Any, Literal, get_args

from ops_bus.value import Value
from ops_console.calibration.scores import Group, Scores
from ops_console.calibration.thresholds import Choice, gap_of, proposal_in, trade_off

BINS = 12


class Bin(Value):
    """From `low`, and below `high`. The last one includes it."""

    low: float
    high: float
    cases: dict[str, int]  # By group.


class Calibration(Value, omit_defaults=False):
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
    gap: tuple[float, float] | None = None  # Its normal side, and its real side.
    proposed: float | None = None
    trade_off: list[Choice] = []


def calibration_of(scores: Scores) -> Calibration:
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
        histogram=_histogram(scores, ordered) if ordered else [],
        **_advice(scores),
    )


def _advice(scores: Scores) -> dict[str, Any]:
    if not scores.cases:
        return {}
    if not scores.of("real"):
        return {"verdict": "no_real"}
    if not scores.of("normal", "false_positive"):
        return {"verdict": "no_normal"}
    if gap := gap_of(scores):
        return {"verdict": "gap", "gap": gap, "proposed": proposal_in(scores, *gap)}
    return {"verdict": "overlap", "trade_off": trade_off(scores)}


def _histogram(scores: Scores, ordered: list[float]) -> list[Bin]:
    edges = _edges(scores, ordered[0], ordered[-1])
    found = [Counter[str]() for _ in edges[1:]]
    for score, group in scores.cases:
        found[min(bisect_right(edges, score), len(found)) - 1][group] += 1
    bounds = pairwise(edges)
    return [
        Bin(low=low, high=high, cases=dict(each)) for (low, high), each in zip(bounds, found, strict=True)
    ]


def _edges(scores: Scores, low: float, high: float) -> list[float]:
    """Ratios are spaced evenly. Counts and times have long tails, so each bin is a multiple of the last."""
    if scores.unit == "ratio":
        inner = [round(low + (high - low) * step / BINS, 3) for step in range(1, BINS)]
    else:
        start, high = max(low, 1), high + (scores.unit == "count")
        inner = [round(start * (high / start) ** (step / BINS)) for step in range(BINS)]
    return [low, *sorted({edge for edge in inner if low < edge < high}), high]
