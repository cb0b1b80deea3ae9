"""Accuracy of the loop rules on labelled runs, as shipped and cross-validated, and the cost of measuring."""

import random
import statistics
import time

from ops_console.rules.loops.detectors import DETECTORS
from tests.benchmarks.figure import Figure
from tests.support.history import labelled_scores
from tests.support.paths import DOCS, SHARED_DATA
from tests.support.turns import measure_call, measure_turn

RUNS = SHARED_DATA / "runs.jsonl.gz"
FOLDS, SHUFFLES = 5, 20


def measure():
    yield from cost_of_measuring()
    if not RUNS.exists():
        print(f"  no labelled runs at {RUNS}")
        return
    runs = labelled_scores(RUNS)
    stuck, healthy = [run for run in runs if run["stuck"]], [run for run in runs if not run["stuck"]]
    yield Figure(
        f"stuck runs caught, of {len(stuck)}", sum(run["flagged"] for run in stuck), "runs", at_least=65
    )
    yield Figure(
        f"healthy runs flagged, of {len(healthy)}", sum(run["flagged"] for run in healthy), "runs", at_most=1
    )
    caught, alarms = held_out(random_folds(runs), with_margin)
    yield Figure("caught, thresholds fitted on the other 4 of 5 folds", caught, "%", at_least=93)
    yield Figure("  false alarms", alarms, "%", at_most=0.3)
    for name, folds, fit in (
        ("on the other families of agents", family_folds(runs), with_margin),
        ("on 4 of 5 folds with no margin", random_folds(runs), just_beyond),
    ):
        caught, alarms = held_out(folds, fit)
        yield Figure(f"caught, thresholds fitted {name}", caught, "%")
        yield Figure("  false alarms", alarms, "%")


def random_folds(runs):
    for seed in range(SHUFFLES):
        order = random.Random(seed).sample(runs, len(runs))
        for fold in range(FOLDS):
            yield [run for place, run in enumerate(order) if place % FOLDS != fold], order[fold::FOLDS]


def family_folds(runs):
    for family in sorted({run["family"] for run in runs}):
        yield (
            [run for run in runs if run["family"] != family],
            [run for run in runs if run["family"] == family],
        )


def held_out(folds, fit):
    """The percentages of stuck and of healthy runs that are flagged where they took no part in the fit."""
    flags = {True: [], False: []}
    for training, test in folds:
        scored = [each for each in DETECTORS if any(each.name in run["scores"] for run in training)]
        thresholds = {each: fit(each, most_extreme_healthy(each, training)) for each in scored}
        for run in test:
            scores = [(each, run["scores"][each.name]) for each in scored if each.name in run["scores"]]
            flags[run["stuck"]].append(any(each.reaches(score, thresholds[each]) for each, score in scores))
    return 100 * statistics.mean(flags[True]), 100 * statistics.mean(flags[False])


def most_extreme_healthy(detector, runs):
    scores = [
        run["scores"][detector.name] for run in runs if not run["stuck"] and detector.name in run["scores"]
    ]
    return max(scores) if detector.direction == "at least" else min(scores)


def with_margin(detector, healthy):
    """One clear step above every healthy count, or half of the lowest healthy ratio."""
    return healthy + 2 if detector.direction == "at least" else healthy / 2


def just_beyond(detector, healthy):
    return healthy + (1 if detector.direction == "at least" else -0.001)


def cost_of_measuring():
    prose = (DOCS / "limits.md").read_text()
    for name, size, limit in (("2 KB", 2000, 1), ("10 MB", 10_000_000, 50)):
        text = (prose * (size // len(prose) + 1))[:size]
        seconds = []
        for _ in range(50):
            began = time.process_time()
            measure_turn("tools", text=text, calls=[measure_call("bash", {"command": "make test"}, text)])
            seconds.append(time.process_time() - began)
        name = f"measuring a {name} reply and a {name} result"
        yield Figure(name, 1000 * statistics.median(seconds), "ms", at_most=limit)
