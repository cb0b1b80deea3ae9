"""Which incident of one history is which of another.

An id holds the number of its episode. A threshold that drops the first episode of a cause gives that id to
the second, so the same id is not always the same incident: the times decide.
"""

from bisect import bisect_right
from functools import lru_cache
from math import inf

from ops_bus.ids import content_id
from ops_console.rules.incidents import Incident, LatestEpisode
from ops_console.store.record import Record


class Episodes:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._of = lru_cache(maxsize=256)(self._read)

    def counterpart(self, incident: Incident, source: "Episodes") -> Incident | None:
        """The episode here that held while `incident`, which is one of `source`'s, did."""
        same = self._record.get(Incident, incident.id)
        if same and _overlap(same, incident):
            return same
        ours, theirs = (each._of(incident.kind, incident.key) for each in (self, source))
        if incident.run and len(ours) == len(theirs) == 1:
            return ours[0]  # Of one run or leg, whenever it was noticed.
        begun = bisect_right(ours, _end_of(incident), key=lambda each: each.at)
        return ours[begun - 1] if begun and _overlap(ours[begun - 1], incident) else None

    def _read(self, kind: str, key: str) -> list[Incident]:
        cause = self._record.get(LatestEpisode, content_id("i", kind, key))
        ids = (content_id("i", kind, key, number + 1) for number in range(cause.episode if cause else 0))
        found = filter(None, (self._record.get(Incident, each) for each in ids))
        return sorted(found, key=lambda each: each.at)


def _overlap(one: Incident, other: Incident) -> bool:
    return one.at <= _end_of(other) and other.at <= _end_of(one)


def _end_of(incident: Incident) -> float:
    if incident.cleared_at is not None:
        return max(incident.cleared_at, incident.at)
    return max(incident.last_at, incident.at) if incident.state == "closed" else inf
