"""The loop detectors keep each run's most extreme score, so there is nothing to compute again."""

import math

from ops_console.calibration.scores import Scores, group_of
from ops_console.rules.incidents import Incident
from ops_console.rules.loops.detectors import DETECTORS, Detector
from ops_console.rules.loops.verdicts import KIND, LoopScores
from ops_console.store.record import Record


def loop_scores(record: Record) -> list[Scores]:
    loops = record.policy().loops
    incidents = {each.run: each for each in record.rows(Incident) if each.kind == KIND}
    found = {detector: _blank(detector, getattr(loops, detector.name)) for detector in DETECTORS}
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


def _blank(detector: Detector, threshold: float) -> Scores:
    return Scores(
        setting=detector.setting,
        counts="for each run, N where " + detector.says.replace("{:g}", "N"),
        threshold=threshold,
        unit="count" if isinstance(threshold, int) else "ratio",
        direction=detector.direction,
    )
