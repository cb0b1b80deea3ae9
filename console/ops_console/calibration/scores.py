"""A detector's score for each run or leg, grouped by label, and the scores of the loop detectors."""

import math
from dataclasses import dataclass, field
from typing import Literal

from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.loops.detectors import DETECTORS, Detector
from ops_console.rules.loops.verdicts import LOOP, LoopScores
from ops_console.store.record import Record

# `normal` raised no incident. `other` is a real loop that this detector is not there to catch.
Group = Literal["normal", "false_positive", "real", "unlabelled", "other"]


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
