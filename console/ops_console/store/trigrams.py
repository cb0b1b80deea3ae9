"""One file of the search index: an FTS5 table of which three characters occur in which passage.

It holds no text, and is never changed. FTS5 keeps what is deleted from it, which a deleted file cannot.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

_SCHEMA = """
    CREATE TABLE places (number INTEGER PRIMARY KEY, at REAL, source INTEGER, run TEXT);
    CREATE VIRTUAL TABLE passages USING fts5(
        text, tokenize = 'trigram case_sensitive 1', content = '', detail = none, columnsize = 0
    );
    CREATE VIRTUAL TABLE trigrams USING fts5vocab(passages, row);
    INSERT INTO passages (passages, rank) VALUES ('hashsize', 33554432);
"""
_LOOK_UP = """
    SELECT at, source, run FROM {tables} AND at >= :since
        AND (:runs IS NULL OR run IN (SELECT value FROM json_each(:runs)))
    ORDER BY {number} DESC LIMIT :limit OFFSET :offset
"""
_MATCHING = _LOOK_UP.format(
    tables="passages CROSS JOIN places ON number = passages.rowid WHERE passages MATCH :match",
    number="passages.rowid",
)
_ALL = _LOOK_UP.format(tables="places WHERE true", number="number")
_CHECKSUM = 4  # Bytes after the last page, which SQLite ignores.
_MOST_TERMS, _MOST_SHORT = 200, 3  # More would cost more than they rule out.
_FIRST_LOOK = 100  # Places. Most searches want no more from one file.


class Place(NamedTuple):
    """Where a passage is, in order of time. Whoever gave the passage knows what its `source` means."""

    at: float
    source: int
    run: str


class Scope(NamedTuple):
    """The places that a search is confined to."""

    since: float = 0.0
    runs: Collection[str] | None = None

    def has(self, place: Place) -> bool:
        return place.at >= self.since and (self.runs is None or place.run in self.runs)


def index_of(passages: Iterable[tuple[Place, str]]) -> bytes:
    """The file's content. Raises sqlite3.Error if SQLite is older than 3.34, or has no FTS5."""
    with closing(sqlite3.connect(":memory:")) as index:
        index.executescript(_SCHEMA)
        numbered = list(enumerate(sorted(passages)))
        index.executemany("INSERT INTO places VALUES (?, ?, ?, ?)", ((n, *each[0]) for n, each in numbered))
        # With two spaces after it, every character of a text begins a trigram.
        texts = ((number, f"{text}  ") for number, (_, text) in numbered)
        index.executemany("INSERT INTO passages (rowid, text) VALUES (?, ?)", texts)
        index.commit()
        content = index.serialize()
    return content + _checksum(content)


def is_whole(file: Path) -> bool:
    """SQLite does not notice every damage, and would then find less."""
    try:
        content = memoryview(file.read_bytes())
    except OSError:
        return False
    return len(content) > _CHECKSUM and content[-_CHECKSUM:] == _checksum(content[:-_CHECKSUM])


def _checksum(content: bytes | memoryview) -> bytes:
    return crc32(content).to_bytes(_CHECKSUM)


def places_with(file: Path, needles: Sequence[str], scope: Scope) -> Iterator[Place]:
    """Newest first: every passage that holds all the needles, among a few that do not. Raises sqlite3.Error.

    The file is closed between two looks, since a search has hundreds of them under way.
    """
    yield from (first := _look_up(file, needles, scope, limit=_FIRST_LOOK, offset=0))
    if len(first) == _FIRST_LOOK:
        yield from _look_up(file, needles, scope, limit=-1, offset=_FIRST_LOOK)


def _look_up(file: Path, needles: Sequence[str], scope: Scope, **page: int) -> list[Place]:
    with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as index:
        if (match := _expression(index, needles)) is None:
            return []
        runs = None if scope.runs is None else json.dumps(list(scope.runs), ensure_ascii=False)
        values = {"match": match, "since": scope.since, "runs": runs, **page}
        return list(map(Place._make, index.execute(_MATCHING if match else _ALL, values)))


def _expression(index: sqlite3.Connection, needles: Sequence[str]) -> str | None:
    """For MATCH. None if no passage can hold the needles, and empty if any may."""
    terms = {needle[start : start + 3] for needle in needles for start in range(len(needle) - 2)}
    wanted = list(map(_quoted, sorted(terms)[:_MOST_TERMS]))
    for short in [needle for needle in needles if len(needle) < 3][:_MOST_SHORT]:
        sql = "SELECT term FROM trigrams WHERE term BETWEEN ? AND ? LIMIT ?"
        found = index.execute(sql, (short, short + "\U0010ffff" * 2, _MOST_TERMS))
        if not (beginning_so := [_quoted(term) for (term,) in found]):
            return None
        if len(beginning_so) < _MOST_TERMS:
            wanted.append(f"({' OR '.join(beginning_so)})")
    return " AND ".join(wanted)


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'
