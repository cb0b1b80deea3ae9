"""The legs of a session that hooks report, with no wrapper to speak for it."""

import time
from collections.abc import Iterator
from contextlib import suppress

import psutil
from msgspec.structs import replace

from ops_agents.changes.survey import Survey, survey_of
from ops_agents.legs.endings import inferred_end
from ops_agents.sessions.hook_files import HookNote, SessionOrigin
from ops_agents.sessions.session import WatchedSession
from ops_agents.sessions.state import SessionProgress
from ops_bus.config.schema import Config
from ops_bus.endings import Ending, decide
from ops_bus.events import runs
from ops_bus.events.base import Event
from ops_bus.home import Home

_CLOCK_SLACK = 2.0  # The system tells a process's start only roughly.
_EXIT_WITHIN = 10.0  # Of a headless CLI after its last hook. It writes its last records in between.
_PROMPTLY = 2.0  # Any later after a session's start, git cannot tell what was there before.
_WAITS_FOR_GIT = 1.0  # The other sessions wait meanwhile.
_BY_THE_HOOK = ("stopped", "over_spend", "silent_stop")


class AttachedSession:
    """Starts each leg of a session, beats for it and ends it."""

    def __init__(self, progress: SessionProgress, host: str, home: Home, config: Config) -> None:
        self.progress = progress
        self.stored: object = None  # Its progress, as last written.
        self.needed_at = time.monotonic()  # When it last had a note or a live process.
        self._session = WatchedSession(progress, config)
        self._host, self._home, self._record = host, home, config.record
        self._survey: Survey | None = None
        self._ending: Ending | None = None  # As last published.
        self._was_gone = False  # At the last poll, so that its last notes have been read since.

    def events_of(self, note: HookNote) -> Iterator[Event]:
        progress, origin = self.progress, note.origin
        self.needed_at = time.monotonic()
        if is_new := note.opens or not progress.began_at:
            yield from self._enter_leg(origin, note.at)
        progress.origin = replace(progress.origin, pid=origin.pid)
        if self._session.follow(origin.transcript) or is_new:
            yield self._session.seen_event()
        yield from self._session.read_note(note)

    def new_events(self, now: float) -> Iterator[Event]:
        """The events for what the records have gained. No note may be waiting: they can be ahead of it."""
        progress, session, is_gone = self.progress, self._session, not self._has_process()
        at_rest = is_gone or progress.closing or progress.state.status == "idle"
        yield from session.new_events(now, at_rest=at_rest)
        has_vanished, self._was_gone = is_gone and self._was_gone, is_gone
        if self._is_over(now, is_gone if progress.closing else has_vanished):
            yield from self._end()
        elif progress.open and not is_gone and not (progress.closing and not progress.origin.wrapped):
            yield from session.status(now)

    def leave_leg(self, next_began_at: float) -> Iterator[Event]:
        """Finishes this leg. With the sidecar down, the transcript already holds the next one too."""
        progress = self.progress
        until = (progress.heard_at + next_began_at) / 2 if progress.closing else next_began_at
        yield from self._session.new_events(next_began_at, at_rest=True, until=until)
        if progress.open and self._is_over(next_began_at, is_gone=True):
            yield from self._end()

    def is_alive(self) -> bool:
        return self.progress.open and self._has_process()

    def heartbeat(self, now: float) -> runs.Heartbeat:
        scope, elapsed = self.progress.origin.folder, max(0, now - self.progress.began_at)
        return runs.Heartbeat(**self.progress.address, elapsed=elapsed, scope=scope, sidecar=self._host)

    def _enter_leg(self, origin: SessionOrigin, at: float) -> Iterator[Event]:
        if self.progress.began_at:
            yield from self.leave_leg(at)
        self._session.begin(
            origin, at, has_history=bool(self.progress.began_at or self.progress.counted.since)
        )
        self._ending, self._was_gone, self._survey = None, False, None
        if not origin.wrapped:
            if time.time() - at < _PROMPTLY:
                self._survey = survey_of(origin.folder, self._home, self._record, began=at)
            address, host = self.progress.address, self._host
            yield runs.LegStarted(**address, scope=origin.folder, via=origin.cli, host=host, pid=origin.pid)

    def _has_process(self) -> bool:
        """A process that began after the last hook is another, which has been given the same id."""
        with suppress(psutil.Error, ValueError, OverflowError):
            process = psutil.Process(self.progress.origin.pid)
            is_ours = process.create_time() <= self.progress.heard_at + _CLOCK_SLACK
            return is_ours and process.status() != psutil.STATUS_ZOMBIE
        return False

    def _is_over(self, now: float, is_gone: bool) -> bool:
        """A process that vanished in mid-turn, or from under a person, is left to be found `lost`."""
        progress, is_headless = self.progress, self._session.attended is False
        if progress.closing:
            return is_gone or not is_headless or now - progress.heard_at > _EXIT_WITHIN
        return is_gone and is_headless and decide(self._session.evidence()).sign != "torn"

    def _end(self) -> Iterator[Event]:
        """Ends the leg, and again if late records change the outcome. A wrapper ends its own legs."""
        progress, evidence = self.progress, self._session.evidence()
        ending = decide(evidence)
        has_changed = progress.open or (self._ending is not None and ending.outcome != self._ending.outcome)
        if progress.origin.wrapped and progress.state.sign not in _BY_THE_HOOK:
            yield from self._session.status(progress.heard_at)
        elif has_changed:
            if progress.open and self._survey and (changes := self._survey.changes(_WAITS_FOR_GIT)):
                yield runs.ChangesSeen(**progress.address, changes=changes)
            self._ending, elapsed = ending, max(0, progress.heard_at - progress.began_at)
            yield inferred_end(progress.origin.run, progress.origin.leg, evidence, elapsed)
        progress.open = False
