"""The index: a folder with a file for each part. As a program, this brings a home's index up to date."""

import heapq
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import repeat
from pathlib import Path

from ops_agents.atomic import PRIVATE, Draft
from ops_bus.home import Home
from ops_console.search.matching import Query, as_indexed
from ops_console.search.parts import Part, log_parts, output_parts
from ops_console.store.record import Record
from ops_console.store.trigrams import Place, Scope, index_of, is_whole, places_with

FOLDER = "search"
_DRAFT_LIFE = 60  # Seconds, after which its writer must have been killed.


class Index:
    """The parts of a home as they are now, and their files. Several processes may work on it at once."""

    def __init__(self, home: Home, record: Record) -> None:
        self._home, self._folder = home, home.folder / FOLDER
        try:
            self._found = {file.name for file in self._folder.iterdir()}
        except OSError:
            self._found = set()
        self._checked: set[Path] = set()
        outputs, self._fresh = output_parts(home, record)
        parts: list[Part] = [*log_parts(record, self._found), *outputs]
        self._parts = {self._folder / part.name: part for part in parts}

    @property
    def backlog(self) -> float:
        """The work that `complete` has to do, in large parts."""
        return sum(part.work for file, part in self._parts.items() if file.name not in self._found)

    def tidy(self) -> None:
        """Deletes every file that is of no part, and with it all trace of text that is gone."""
        for file in {self._folder / name for name in self._found} - self._parts.keys():
            with suppress(OSError):
                if not (file.name.startswith(".") and time.time() - file.stat().st_mtime < _DRAFT_LIFE):
                    file.unlink()

    def complete(self, progress: Callable[[int, int], None] | None = None, *, backwards: bool = False) -> str:
        """Writes the files that are missing or damaged, or returns why it cannot.

        Two processes that go opposite ways share the work.
        """
        try:
            for done, file in enumerate(reversed(self._parts) if backwards else self._parts, 1):
                if not self._has(file):
                    texts = ((place, as_indexed(text)) for place, text in self._parts[file].passages())
                    self._home.subfolder(FOLDER)
                    with Draft(file, PRIVATE) as draft:
                        draft.write(index_of(texts))
                if progress:
                    progress(done, len(self._parts))
        except (OSError, sqlite3.OperationalError) as error:
            return f"cannot write {self._folder}: {getattr(error, 'strerror', None) or error}"
        return ""

    def places(self, query: Query, scope: Scope) -> Iterator[tuple[Place, Part]]:
        """Where the query may be, newest first."""
        found = [zip(self._look_up(file, query, scope), repeat(part)) for file, part in self._parts.items()]
        found.append(zip(_read_through(self._fresh, query, scope), repeat(self._fresh)))
        return heapq.merge(*found, key=lambda each: each[0], reverse=True)

    def _look_up(self, file: Path, query: Query, scope: Scope) -> Iterator[Place]:
        if self._has(file):
            with suppress(sqlite3.Error):  # Another process has just tidied it away.
                yield from places_with(file, query.needles, scope)
                return
        yield from _read_through(self._parts[file], query, scope)

    def _has(self, file: Path) -> bool:
        if file not in self._checked and is_whole(file):
            self._checked.add(file)
        return file in self._checked


def _read_through(part: Part, query: Query, scope: Scope) -> list[Place]:
    within = ((place, text) for place, text in part.passages() if scope.has(place))
    return sorted((place for place, text in within if query.line_in(text)), reverse=True)


def main(folder: str, config: str) -> None:
    os.nice(19)
    home = Home(Path(folder), Path(config))
    with Record.at(home.database) as record:
        sys.exit(Index(home, record).complete() or None)


if __name__ == "__main__":
    main(*sys.argv[1:])
