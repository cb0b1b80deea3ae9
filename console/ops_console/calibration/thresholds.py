"""A threshold in the gap between normal and real or, where there is no gap, the price of each choice."""

import math
from bisect import bisect_left, bisect_right

from ops_bus.value import Value
from ops_console.calibration.scores import Scores

MAX_CHOICES = 8


class Choice(Value):
    threshold: float
    real_caught: int
    real: int
    false_alarms: int
    normal: int


def gap_of(scores: Scores) -> tuple[float, float] | None:
    """The most extreme normal score and the mildest real one, if the first falls short of the second."""
    normal, real = scores.of("normal", "false_positive"), scores.of("real")
    if scores.direction == "at least":
        return (normal[-1], real[0]) if normal[-1] < real[0] else None
    return (normal[0], real[-1]) if normal[0] > real[-1] else None


def proposal_in(scores: Scores, normal: float, real: float) -> float:
    """As many times away from either side as can be, since scores spread over orders of magnitude."""
    middle = math.sqrt(normal * real) or (normal + real) / 2
    if scores.unit == "count":
        return max(round(middle), math.floor(normal) + 1)
    if scores.unit == "seconds":
        # A dead leg's silence has no end, and each second of threshold delays the news of it.
        middle = max(min(middle, 2 * normal), scores.floor)
    low, high = sorted((normal, real))
    shorter = (float(f"{middle:.{digits}g}") for digits in (2, 3, 4))
    return next((each for each in shorter if max(low, scores.floor - 1e-9) < each < high), middle)


def trade_off(scores: Scores) -> list[Choice]:
    """From the strictest threshold to the most sensitive. None is better than another in both ways."""
    normal, real = scores.of("normal", "false_positive"), scores.of("real")

    def reached(ordered: list[float], level: float) -> int:
        if scores.direction == "at least":
            return len(ordered) - bisect_left(ordered, level)
        return bisect_right(ordered, level)

    levels = sorted(set(real), reverse=scores.direction == "at least")
    best = list({reached(normal, level): level for level in levels}.items())
    step = max((len(best) - 1) / (MAX_CHOICES - 1), 1)
    shown = [best[round(index * step)] for index in range(min(len(best), MAX_CHOICES))]
    return [
        Choice(
            threshold=level,
            real_caught=reached(real, level),
            real=len(real),
            false_alarms=false_alarms,
            normal=len(normal),
        )
        for false_alarms, level in shown
    ]
