"""Gathers each detector's scores from the record, each marked as a normal case, a real one, or neither."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ops_bus.config.schema import Config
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
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.loops.detectors import DETECTORS, Detector
from ops_console.rules.loops.verdicts import LOOP, LoopScores
from ops_console.rules.runs.rows import Leg, Run
from ops_console.store.pulses import thinned_log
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


def _agent_of(record: Record, policy: Config, run_id: str) -> str:
    run = record.get(Run, run_id) if policy.agents else None
    return run.agent if run else ""


def loop_scores(record: Record) -> list[Scores]:
    """The rules keep each run's most extreme scores, so these need no pass over the log."""
    policy = record.policy()
    incidents = {each.run: each for each in record.rows(Incident) if each.kind == LOOP.name}
    found = {
        each: {owner: _no_scores(each, policy, owner) for owner in _owners(policy, "loops", each.name)}
        for each in DETECTORS
    }
    for run in record.rows(LoopScores):
        incident, agent = incidents.get(run.id), _agent_of(record, policy, run.id)
        group = _group_of(record, incident)
        raised_by = incident and incident.evidence.get("detector")
        for detector, by_owner in found.items():
            if (score := run.scores.get(detector.name)) is not None:
                scores = by_owner.get(agent, by_owner[""])
                is_its_own = raised_by == detector.name or detector.fires(score, policy.loops_of(agent))
                score = math.floor(score) if scores.unit == "count" else score  # As a threshold sees it.
                scores.cases.append((score, "other" if group == "real" and not is_its_own else group))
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


def liveness_scores(record: Record) -> Iterator[Scores]:
    policy, legs = record.policy(), _follow_legs(record)
    agents = {run: _agent_of(record, policy, run) for run, _ in legs}
    incidents = {(each.kind, each.key): each for each in record.rows(Incident) if each.kind in _DETECTORS}
    for kind, (key, _) in _DETECTORS.items():
        by_owner = {owner: _no_waits(kind, policy, owner) for owner in _owners(policy, "legs", key)}
        for leg, times in legs.items():
            if kind not in times.longest:
                continue
            scores = by_owner.get(agents[leg[0]], by_owner[""])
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


def _follow_legs(record: Record) -> dict[tuple[str, int], _LegTimes]:
    tags = {codec.tag_of(kind) for kind in codec.event_types() if issubclass(kind, LegEvent)}
    legs: dict[tuple[str, int], _LegTimes] = {}
    for entry, _ in thinned_log(record, lambda: (math.inf, math.inf)):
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
