"""Cuts all that can be searched into parts. Each has one file in the index, named after what it holds."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from ops_bus.ids import content_id
from ops_console.queries import passages
from ops_console.queries.passages import Passage
from ops_console.store.record import Record
from ops_console.store.trigrams import Place

EDITION = 1  # Raise it when the passages or their folding change, and every index is made afresh.
# Events in a part. The log's end is in small ones, since each search has to make the last of them again.
LARGE, SMALL = 8192, 512

_LARGE_NAME = re.compile(r"log-(\d+)-(\d+)-\w+\.db")


class Part(Protocol):
    """Passages that are indexed together. Once any of them changes or goes, the part has another name."""

    @property
    def name(self) -> str: ...

    @property
    def work(self) -> float:
        """What indexing it takes, in large parts."""

    def passages(self) -> Iterator[Passage]: ...

    def passage_at(self, place: Place) -> str: ...


class LogPart(NamedTuple):
    """A stretch of the log."""

    record: Record
    first: int
    last: int
    events: int = LARGE

    @property
    def name(self) -> str:
        kind = "log" if self.events == LARGE else "end"
        edition = passages.edition_of(self.record, self.first, self.last)
        return content_id(f"{kind}-{self.first}-{self.last}", EDITION, *edition) + ".db"

    @property
    def work(self) -> float:
        return self.events / LARGE

    def passages(self) -> Iterator[Passage]:
        return passages.passages_between(self.record, self.first, self.last)

    def passage_at(self, place: Place) -> str:
        return passages.passage_at(self.record, place)


def log_parts(record: Record, indexed: Collection[str]) -> Iterator[LogPart]:
    """The whole log. The names of the `indexed` large parts save counting its events again."""
    named = filter(None, map(_LARGE_NAME.fullmatch, indexed))
    stretches = sorted((int(found[1]), int(found[2]), found[0]) for found in named)
    reached = 0
    for first, last, name in stretches:
        if first > reached and (part := LogPart(record, first, last)).name == name:
            yield from _cut(record, reached + 1, first - 1)
            yield part
            reached = last
    yield from _cut(record, reached + 1, record.clock().position)


def _cut(record: Record, first: int, last: int) -> Iterator[LogPart]:
    positions, taken = passages.positions_about_runs(record, first, last), 0
    while (left := len(positions) - taken) >= SMALL:
        taken += (size := LARGE if left >= LARGE else SMALL)
        yield LogPart(record, first, positions[taken - 1], size)
        first = positions[taken - 1] + 1
    if first <= last:
        yield LogPart(record, first, last, left)
