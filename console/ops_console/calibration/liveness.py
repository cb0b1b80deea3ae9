"""How long legs were silent, still or waiting, in watch time, read from the log."""

from collections.abc import Iterator
from dataclasses import dataclass, field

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
from ops_console.calibration.scores import Scores, group_of
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Leg
from ops_console.store.pulses import whole_log
from ops_console.store.record import Record

# By the kind of incident: its setting in [legs], and what one score is.
_DETECTORS = {
    "lost": ("lost_after", "for each leg, its longest silence"),
    "handoff_dropped": ("handoff_within", "for each handoff, the wait for the successor"),
    "no_progress": ("no_progress_after", "for each leg, the longest time alive with no turn or tool call"),
    "needs_you": ("needs_you_after", "for each leg that waited for a person, its longest wait"),
}
_STALL_IN = {"running": "no_progress", "needs_you": "needs_you"}


@dataclass(slots=True)
class _Life:
    began: float
    seen: float
    progressed: float
    status: str = "running"
    handed_off: float | None = None
    is_over: bool = False
    has_sidecar: bool = False
    longest: dict[str, float] = field(default_factory=dict)

    def hear(self, event: LegEvent, watch: float) -> None:
        self.reach("lost", watch - self.seen)
        self.seen = watch
        if isinstance(event, Heartbeat):
            self.has_sidecar = bool(event.sidecar)
            if self.status in _STALL_IN:
                self.reach(_STALL_IN[self.status], watch - self.progressed)
        elif isinstance(event, TurnTaken | ToolUsed | Compacted | Progressed):
            self.progressed = watch
        elif isinstance(event, StatusChanged) and event.status != self.status:
            self.status, self.progressed = event.status, watch
        elif isinstance(event, HandedOff | LegEnded):
            self.is_over, self.handed_off = True, watch if isinstance(event, HandedOff) else None

    def reach(self, kind: str, seconds: float) -> None:
        self.longest[kind] = max(seconds, self.longest.get(kind, 0))


def liveness_scores(record: Record) -> Iterator[Scores]:
    legs, lives = record.policy().legs, _lives(record)
    incidents = {(each.kind, each.key): each for each in record.rows(Incident) if each.kind in _DETECTORS}
    for kind, (key, counts) in _DETECTORS.items():
        floor = 2 * legs.heartbeat if kind == "lost" else legs.heartbeat
        scores = Scores(f"legs.{key}", counts, getattr(legs, key), "seconds", floor=floor)
        for leg, life in lives.items():
            incident = incidents.get((kind, Leg.id_of(*leg)))
            if kind not in life.longest:
                continue
            # Without an incident, the silence of a leg that a sidecar beats for may be the sidecar's.
            is_anyones = kind == "lost" and life.has_sidecar and life.longest[kind] > legs.lost_after
            if is_anyones and incident is None:
                scores.skipped += 1
            else:
                scores.cases.append((life.longest[kind], group_of(record, incident)))
        yield scores


def _lives(record: Record) -> dict[tuple[str, int], _Life]:
    tags = {codec.tag_of(kind) for kind in codec.event_types() if issubclass(kind, LegEvent)}
    lives: dict[tuple[str, int], _Life] = {}
    for entry in whole_log(record):
        if entry.type in tags and isinstance(event := entry.event, LegEvent):
            life = lives.get((event.run, event.leg))
            if life is None:
                lives[event.run, event.leg] = life = _Life(entry.watch, entry.watch, entry.watch)
            if not life.is_over:
                life.hear(event, entry.watch)
    _close(lives, record.clock().watch)
    return lives


def _close(lives: dict[tuple[str, int], _Life], end: float) -> None:
    """A silence that never ended counts up to the end of the record."""
    for (run, number), life in lives.items():
        if not life.is_over:
            life.reach("lost", end - life.seen)
        elif life.handed_off is not None:
            successor = lives.get((run, number + 1))
            life.reach("handoff_dropped", (successor.began if successor else end) - life.handed_off)
