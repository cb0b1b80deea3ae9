"""Counts the audit's headline figures again from the raw log, with none of the code that made the series."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from ops_bus.value import Value
from ops_console.kernel.bookkeeping import Rejection
from ops_console.kernel.fold import rejection_id
from ops_console.labels.series import Month
from ops_console.store.record import Record


class CountCheck(Value):
    """One figure as the series reports it, beside a plain count of the log."""

    name: str
    counts: str
    reported: int
    raw: int

    @property
    def agrees(self) -> bool:
        return self.reported == self.raw


def cross_check(record: Record, series: Sequence[Month]) -> list[CountCheck]:
    """Call it in the snapshot that made the series. Incidents are no events: a replay checks those."""
    fires, labelled = set(), set()
    for event in _accepted_events(record):
        if event["type"] == "fire":
            fires.add(event["id"])
        elif event["type"] == "label":
            labelled.add(event["target"])
        elif event["kind"] == "fire":
            fires.add(msgspec.json.decode(event["data"])["id"])
    return [
        CountCheck(
            name="fires",
            counts="distinct ids among fire events",
            reported=sum(month.total for month in series if month.source == "hook"),
            raw=len(fires),
        ),
        CountCheck(
            name="labelled",
            counts="distinct targets among label events",
            reported=sum(month.judged + month.unknown for month in series),
            raw=len(labelled),
        ),
    ]


def _accepted_events(record: Record) -> Iterator[dict[str, Any]]:
    # An event with no source is rejected under an id that begins with its position.
    rejected = {each.id if "/" in each.id else each.id.partition(".")[0] for each in record.rows(Rejection)}
    for entry in record.entries(types=("fire", "label", "row_restored")):
        key = (
            rejection_id(entry.subject, entry.source, entry.place)
            if entry.source
            else f"{entry.position:012}"
        )
        if key not in rejected:
            yield msgspec.msgpack.decode(entry.body)
