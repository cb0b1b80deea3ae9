"""Gathers each detector's scores from the record, each marked as a normal case, a real one, or neither."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ops_bus.config.schema import Config
from ops_console.calibration.waits import Progress, follow_legs
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.loops.detectors import DETECTORS, Detector
from ops_console.rules.loops.verdicts import LOOP, LoopScores
from ops_console.rules.runs.rows import Leg, Run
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


def _group_of(record: Record, incident: Incident | None) -> Group:
    if incident is None:
        return "normal"
    label = record.get(Label, incident.id)
    if label is None or not label.is_known:
        return "unlabelled"
    return "real" if label.value == "real" else "false_positive"


def _owners(policy: Config, table: Literal["legs", "loops"], key: str) -> list[str]:
    """Those whose cases are kept apart: "" for the global setting, and each agent that sets its own."""
    return ["", *(name for name, agent in policy.agents.items() if key in getattr(agent, table).given)]


def _setting_of(owner: str, setting: str) -> str:
    return f"agents.{owner}.{setting}" if owner else setting


def _agents_apart(record: Record, policy: Config, table: Literal["legs", "loops"]) -> dict[str, str]:
    """By run, the agent, if that sets any key of this table for itself."""
    names = (name for name, agent in policy.agents.items() if getattr(agent, table).given)
    return {run.id: name for name in names for run in record.rows(Run, parent=name)}


def loop_settings(policy: Config) -> list[str]:
    """Those that `loop_scores` gives."""
    return [
        _setting_of(owner, each.setting)
        for each in DETECTORS
        for owner in _owners(policy, "loops", each.name)
    ]


def liveness_settings(policy: Config) -> list[str]:
    """Those that `liveness_scores` gives."""
    keys = (key for key, _ in _DETECTORS.values())
    return [_setting_of(owner, f"legs.{key}") for key in keys for owner in _owners(policy, "legs", key)]


def loop_scores(record: Record) -> list[Scores]:
    """The rules keep each run's most extreme scores, so these need no pass over the log."""
    policy = record.policy()
    incidents = {each.run: each for each in record.rows(Incident) if each.kind == LOOP.name}
    found = {
        each: {owner: _no_scores(each, policy, owner) for owner in _owners(policy, "loops", each.name)}
        for each in DETECTORS
    }
    agents = _agents_apart(record, policy, "loops")
    for run in record.rows(LoopScores):
        incident, agent = incidents.get(run.id), agents.get(run.id, "")
        group = _group_of(record, incident)
        raised_by = incident and incident.evidence.get("detector")
        for detector, by_owner in found.items():
            if (score := run.scores.get(detector.name)) is not None:
                scores = by_owner.get(agent, by_owner[""])
                is_other = group == "real" and not (
                    raised_by == detector.name or detector.fires(score, policy.loops_of(agent))
                )
                score = math.floor(score) if scores.unit == "count" else score  # As a threshold sees it.
                scores.cases.append((score, "other" if is_other else group))
    return [scores for by_owner in found.values() for scores in by_owner.values()]


def _no_scores(detector: Detector, policy: Config, owner: str) -> Scores:
    threshold = getattr(policy.loops_of(owner), detector.name)
    return Scores(
        setting=_setting_of(owner, detector.setting),
        counts="for each run, N where " + detector.says.replace("{:g}", "N"),
        threshold=threshold,
        unit="count" if isinstance(threshold, int) else "ratio",
        direction=detector.direction,
    )


def liveness_scores(record: Record, on_progress: Progress | None = None) -> Iterator[Scores]:
    policy, legs = record.policy(), follow_legs(record, on_progress)
    agents = _agents_apart(record, policy, "legs")
    incidents = {(each.kind, each.key): each for each in record.rows(Incident) if each.kind in _DETECTORS}
    for kind, (key, _) in _DETECTORS.items():
        by_owner = {owner: _no_waits(kind, policy, owner) for owner in _owners(policy, "legs", key)}
        for leg, times in legs.items():
            if kind not in times.longest:
                continue
            scores = by_owner.get(agents.get(leg[0], ""), by_owner[""])
            incident = incidents.get((kind, Leg.id_of(*leg)))
            # Without an incident, the silence of a leg that a sidecar beats for may be the sidecar's.
            is_ambiguous = kind == "lost" and times.has_sidecar and times.longest[kind] > scores.threshold
            if is_ambiguous and incident is None:
                scores.skipped += 1
            else:
                scores.cases.append((times.longest[kind], _group_of(record, incident)))
        yield from by_owner.values()


def _no_waits(kind: str, policy: Config, owner: str) -> Scores:
    (key, counts), settings = _DETECTORS[kind], policy.legs_of(owner)
    followers = (
        [] if owner else [name for name in policy.own_legs if name not in _owners(policy, "legs", key)]
    )
    heartbeat = max(policy.legs_of(name).heartbeat for name in (owner, *followers))
    floor = 2 * heartbeat if kind == "lost" else heartbeat
    return Scores(_setting_of(owner, f"legs.{key}"), counts, getattr(settings, key), "seconds", floor=floor)
