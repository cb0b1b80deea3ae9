"""Compares a git work tree at a run's end with what it was at the start.

Git does not record who made a change, so pulled commits and other people's edits count as the run's. A file
that was dirty before counts only if it was touched again, and ignored files never do.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Generic, NamedTuple, TypeVar

from ops_agents.changes.git import Git, NoAnswer, top_of
from ops_agents.intake import excerpt
from ops_bus.config.service import RecordTable
from ops_bus.events.runs import MAX_COMMITS, MAX_FILES, Changes
from ops_bus.home import Home

GIT_SECONDS = 3.0  # For each of the two looks.
_LONGEST_COMMIT, _LONGEST_PATH = 250, 200  # So that the most of both fit an event.
_CLOCK_TICK = 0.01  # A file's time may lag by this.

T = TypeVar("T")


class _Stamp(NamedTuple):
    modified: int
    size: int
    mode: int
    inode: int


class _Start(NamedTuple):
    """What was there before the run. With a repository that the run makes, nothing."""

    head: str = ""
    known: tuple[str, ...] = ()  # The commits that had a name.
    dirty: dict[str, _Stamp | None] = {}


class Survey:
    """Takes its first look at once, in the background. What is in `ours` is never the run's work.

    `began` is when the work did, if it has already.
    """

    def __init__(self, folder: Path, ours: Path, began: float | None = None) -> None:
        self._folder, self._ours, self._top = folder, os.path.realpath(ours) + os.sep, top_of(folder)
        self._began = began or time.time()
        self._is_late = True  # So that a file may have changed before its stamp was taken.
        self._first_look = _Background(self._start)
        self._last_look: _Background[Changes | None] | None = None

    def await_first_look(self, seconds: float) -> None:
        """For a caller that begins the work afterwards."""
        self._is_late = not (self._top and self._first_look.is_done(seconds))

    def changes(self, within: float = GIT_SECONDS) -> Changes | None:
        """As of the first call, and masked. None with no repository, or no answer from git in time."""
        self._last_look = self._last_look or _Background(self._compare)
        return self._last_look.result if self._last_look.is_done(within) else None

    def _start(self) -> _Start:
        if self._top is None:
            return _Start()
        git = Git(self._top, GIT_SECONDS)
        head, known = git.head(), git.tips("--all")
        dirty = {path: _stamp_of(self._top / path) for path in git.dirty_files()}
        return _Start(head, (*known, head) if head else tuple(known), dirty)

    def _compare(self) -> Changes | None:
        start = self._first_look.result if self._first_look.is_done(GIT_SECONDS) else None
        if start is None or (top := self._top or top_of(self._folder)) is None:
            return None
        git = Git(top, GIT_SECONDS)
        commits, files = self._committed(git, start)
        files += [path for path in {*git.dirty_files(), *start.dirty} if self._is_touched(top, path, start)]
        files = sorted({path for path in files if not str(top / path).startswith(self._ours)})
        return Changes.of(
            [excerpt(each, _LONGEST_COMMIT) for each in commits[-MAX_COMMITS:]],
            [excerpt(each, _LONGEST_PATH) for each in files[:MAX_FILES]],
            more=(len(commits[:-MAX_COMMITS]), len(files[MAX_FILES:])),
        )

    def _committed(self, git: Git, start: _Start) -> tuple[list[str], list[str]]:
        """The new commits, also on a branch that it has left, and the files of those or of a checkout."""
        if not (head := git.head()):
            return [], []
        tips = {head, *git.visited_since(self._began).intersection(git.tips("--branches"))}
        commits = git.commits(sorted(tips), list(start.known)) if tips - set(start.known) else []
        comparisons = [each.partition(" ")[0] for each in commits]
        comparisons += [f"{head} {start.head}"] if start.head not in ("", head) else []
        return commits, git.files_in(comparisons) if comparisons else []

    def _is_touched(self, top: Path, path: str, start: _Start) -> bool:
        if self._is_late:
            with suppress(OSError):
                if (top / path).lstat().st_ctime >= self._began - _CLOCK_TICK:
                    return True
        return start.dirty.get(path, "clean") != _stamp_of(top / path) and self._top is not None


def survey_of(folder: str, home: Home, record: RecordTable, began: float | None = None) -> Survey | None:
    """None if no text is recorded: names of files and subjects of commits are an agent's words too."""
    with suppress(OSError, ValueError, RuntimeError):  # The folder is gone, or no thread can start.
        if record.text and folder:
            return Survey(Path(folder).resolve(), home.folder, began)
    return None


def _stamp_of(path: Path) -> _Stamp | None:
    with suppress(OSError):
        status = path.lstat()
        return _Stamp(status.st_mtime_ns, status.st_size, status.st_mode, status.st_ino)
    return None


class _Background(Generic[T]):
    """Even a look at a file may hang, so the caller waits only as long as it chooses."""

    def __init__(self, work: Callable[[], T]) -> None:
        self.result: T | None = None
        self._thread = Thread(target=self._do, args=(work,), name="ops-git", daemon=True)
        self._thread.start()

    def is_done(self, within: float) -> bool:
        self._thread.join(within)
        return not self._thread.is_alive()

    def _do(self, work: Callable[[], T]) -> None:
        with suppress(NoAnswer, ValueError):
            self.result = work()
