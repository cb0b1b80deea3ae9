"""Follows each leg through the log, and keeps its longest waits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

import msgspec

from ops_bus.events.codec import event_types, tag_of
from ops_bus.events.runs import PROGRESS, HandedOff, Heartbeat, LegEnded, LegEvent, StatusChanged
from ops_console.store.pulses import thinned_log
from ops_console.store.record import Record

Progress = Callable[[int, int], None]  # The position reached, and the last one.

_REPORTS = 200  # Of progress, in one pass.
_STALL_IN = {"running": "no_progress", "needs_you": "needs_you"}
_HANDED_OFF, _ENDED = tag_of(HandedOff), tag_of(LegEnded)
_PROGRESS = frozenset(map(tag_of, PROGRESS))


class _Gist(msgspec.Struct, gc=False):
    """All that is needed of most events of a leg. Decoding a whole turn takes several times as long."""

    run: str
    leg: int = 1


_Read = Heartbeat | StatusChanged | _Gist


@dataclass(slots=True)
class LegWaits:
    """One leg, in watch time. `longest` is by the kind of incident that such a wait raises."""

    began: float
    seen: float
    progressed: float
    status: str = "running"
    handed_off: float | None = None
    is_over: bool = False
    has_sidecar: bool = False
    longest: dict[str, float] = field(default_factory=lambda: {"lost": 0.0})

    def follow(self, tag: str, event: _Read, watch: float) -> None:
        longest = self.longest  # A year has a million events, so this does without `note`.
        if watch - self.seen > longest["lost"]:
            longest["lost"] = watch - self.seen
        self.seen = watch
        if type(event) is Heartbeat:
            self.has_sidecar = event.sidecar != ""
            if (kind := _STALL_IN.get(self.status)) and watch - self.progressed >= longest.get(kind, 0):
                longest[kind] = watch - self.progressed
        elif tag in _PROGRESS:
            self.progressed = watch
        elif type(event) is StatusChanged and event.status != self.status:
            self.status, self.progressed = event.status, watch
        elif tag in (_HANDED_OFF, _ENDED):
            self.is_over, self.handed_off = True, watch if tag == _HANDED_OFF else None

    def note(self, kind: str, seconds: float) -> None:
        self.longest[kind] = max(seconds, self.longest.get(kind, 0))


def follow_legs(record: Record, on_progress: Progress | None = None) -> dict[tuple[str, int], LegWaits]:
    """By run and number, in the order in which they began."""
    decoders, clock = _decoders(), record.clock()
    legs: dict[tuple[str, int], LegWaits] = {}
    next_report = 0.0
    for entry, _ in thinned_log(record, lambda: (inf, inf), list(decoders)):
        event, watch = decoders[entry.type](entry.body), entry.watch
        waits = legs.get((event.run, event.leg))
        if waits is None:
            legs[event.run, event.leg] = waits = LegWaits(watch, watch, watch)
        if not waits.is_over:
            waits.follow(entry.type, event, watch)
        if on_progress and entry.position > next_report:
            on_progress(entry.position, clock.position)
            next_report = entry.position + clock.position / _REPORTS
    _count_unended(legs, clock.watch)
    return legs


def _decoders() -> dict[str, Callable[[bytes], _Read]]:
    """By tag, for every event of a leg."""
    gist = msgspec.msgpack.Decoder(_Gist).decode
    whole = msgspec.msgpack.Decoder(Heartbeat | StatusChanged).decode
    kinds = (kind for kind in event_types() if issubclass(kind, LegEvent))
    return {tag_of(kind): whole if kind in (Heartbeat, StatusChanged) else gist for kind in kinds}


def _count_unended(legs: dict[tuple[str, int], LegWaits], end: float) -> None:
    """A silence that never ended counts up to the end of the record."""
    for (run, number), waits in legs.items():
        if not waits.is_over:
            waits.note("lost", end - waits.seen)
        elif waits.handed_off is not None:
            successor = legs.get((run, number + 1))
            waits.note("handoff_dropped", (successor.began if successor else end) - waits.handed_off)
