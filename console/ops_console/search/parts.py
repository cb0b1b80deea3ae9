"""Cuts all that can be searched into parts. Each has one file in the index, named after what it holds."""

import re
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Protocol

from ops_agents.output.folder import files_by_run
from ops_bus.formatting import DAY
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_console.queries import passages
from ops_console.queries.output import kept_text
from ops_console.queries.passages import Passage
from ops_console.store.record import Record
from ops_console.store.trigrams import Place

EDITION = 1  # Raise it when the passages or their folding change, and every index is made afresh.
# Events in a part. The log's end is in small ones, since each search has to make the last of them again.
LARGE, SMALL = 8192, 512
OUTPUT_BYTES = 4_000_000  # In a part.
SETTLES_AFTER = 30  # Seconds. Output that is newer may still be growing, and is not worth indexing yet.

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


class _KeptFile(NamedTuple):
    changed_at: float
    size: int
    run: str


class OutputPart(NamedTuple):
    """Some runs' kept output, with a passage for each."""

    home: Home
    record: Record
    files: Sequence[_KeptFile]

    @property
    def name(self) -> str:
        return content_id("output", EDITION, *map(tuple, self.files)) + ".db"

    @property
    def work(self) -> float:
        return sum(file.size for file in self.files) / OUTPUT_BYTES

    def passages(self) -> Iterator[Passage]:
        places = (Place(file.changed_at, 0, file.run) for file in self.files)
        return ((place, self.passage_at(place)) for place in places)

    def passage_at(self, place: Place) -> str:
        return kept_text(self.home, self.record, place.run)


def output_parts(home: Home, record: Record) -> tuple[list[OutputPart], OutputPart]:
    """The parts that have settled, and the rest. Each day begins a part, so that no loss shifts them all."""
    found, now = files_by_run(home), time.time()
    # Until the record knows a run, nothing says how its output is to be read.
    known = passages.known_runs(record, found)
    files = {_KeptFile(found[run].st_mtime, found[run].st_size, run) for run in known}
    fresh = {file for file in files if abs(now - file.changed_at) < SETTLES_AFTER}
    days = groupby(sorted(files - fresh), lambda file: file.changed_at // DAY)
    settled = [OutputPart(home, record, group) for _, day in days for group in _grouped(day)]
    return settled, OutputPart(home, record, list(fresh))


def _grouped(files: Iterable[_KeptFile]) -> list[list[_KeptFile]]:
    groups: list[list[_KeptFile]] = []
    room = 0
    for file in files:
        if file.size >= room:
            groups.append([])
            room = OUTPUT_BYTES
        groups[-1].append(file)
        room -= file.size
    return groups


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
