"""The search itself: the runs that have a text, each with its newest line that does."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ops_console.queries.passages import run_ids_of
from ops_console.queries.views import View, iso_time
from ops_console.rules.runs.rows import Run
from ops_console.search.index import Index
from ops_console.search.matching import Line, Query
from ops_console.store.record import Record
from ops_console.store.trigrams import Scope

DEFAULT_LIMIT = 100
MAX_LINE = 500
LOOSE = "No run has that very text. These lines have its words."


class Hit(NamedTuple):
    """A run, and the line of it that matches."""

    run: Run
    at: float
    line: Line

    def view(self) -> View:
        text = self.line.cut_to(MAX_LINE)
        return {"run": self.run.id, "agent": self.run.agent, "at": iso_time(self.at), "text": text}


class Results(NamedTuple):
    """The newest hits, one for each run."""

    hits: Sequence[Hit] = ()
    has_more: bool = False
    is_loose: bool = False  # No run has the text itself, and these lines have its words.


def search(
    record: Record,
    index: Index,
    queries: Sequence[Query],
    *,
    agent: str = "",
    since: float | None = None,
    limit: int = DEFAULT_LIMIT,
) -> Results:
    """By the first of the queries that finds anything."""
    scope = Scope(since or 0.0, run_ids_of(record, agent) if agent else None)
    for query in queries:
        if hits := list(islice(_hits(record, index, query, scope), limit + 1)):
            return Results(hits[:limit], len(hits) > limit, query.is_loose)
    return Results()


def _hits(record: Record, index: Index, query: Query, scope: Scope) -> Iterator[Hit]:
    shown = set()
    for place, part in index.places(query, scope):
        if place.run not in shown and (line := query.line_in(part.passage_at(place))):
            shown.add(place.run)
            if run := record.get(Run, place.run):
                yield Hit(run, place.at, line)
