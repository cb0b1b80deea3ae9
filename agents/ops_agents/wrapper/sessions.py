"""The sessions of agent CLIs inside one wrapped run, through all its executions."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ops_agents.clis.contract import Cli, Environment
from ops_agents.clis.dialect import START
from ops_agents.clis.registry import CLIS
from ops_agents.clis.stream import StreamTail
from ops_agents.hooks.spool import CLAIMED, Spool
from ops_agents.legs.joining import LegIdentity
from ops_agents.legs.reporter import Reporter
from ops_agents.legs.told import ToldCalls
from ops_agents.replies.reply import Reply
from ops_agents.sessions.hook_files import HookNote, SessionOrigin
from ops_agents.sessions.session import WatchedSession
from ops_agents.sessions.state import PublishedCounts, SessionProgress
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.events.runs import PROGRESS, StatusChanged, TurnTaken

_FOLLOWED_AT_ONCE = 8  # The latest. A script may start hundreds, and the others are read when it exits.
_SEEK_EVERY = 0.5  # For a transcript that has not appeared. Its folder may hold thousands.


class WrappedSessions:
    """Follows each session that the listener finds, and publishes its events as the wrapper's leg."""

    def __init__(self, argv: Sequence[str], config: Config, spool: Spool, run_began_at: float | None) -> None:
        self.current: dict[str, WatchedSession] = {}  # Those of this execution, in the order of their starts.
        self.turns = 0  # In this execution.
        self.shows_life = False
        self.progress = 0  # How many of its events have shown some.
        self.status: StatusChanged | None = None  # The latest of this execution.
        self.argv, self.config, self.spool = argv, config, spool  # `argv` is as the user gave it.
        self._all: dict[str, WatchedSession] = {}
        self._environments: dict[str, Environment] = {}
        self._run_began_at, self._counts_from = run_began_at, time.time()
        self._sought_at = 0.0

    def begin_execution(self, reporter: Reporter, identity: LegIdentity, told: ToldCalls | None) -> None:
        self._told = told  # With telemetry, which may tell of the same calls.
        self._reporter, self._identity, self.began_at = reporter, identity, time.time()
        self.current, self.turns, self.shows_life, self.status = {}, 0, False, None

    def open(
        self, cli: Cli, id: str, environment: Environment | None = None, *, is_fresh: bool = False
    ) -> WatchedSession:
        """The session with this id, which may be new to the run or to this execution.

        `environment` is that of its own process, where that is known. It says where its transcript is.
        One that `is_fresh` is known to have no history.
        """
        if environment:
            self._environments[id] = environment
        if id in self.current:
            return self.current[id]
        origin = SessionOrigin(
            cli=cli.name,
            session=id,
            agent=self._identity.agent,
            run=self._identity.run,
            leg=self._identity.leg,
            pid=0,
            wrapped=True,
            folder="",
            transcript="",
        )
        if id not in self._all:
            counted = PublishedCounts(since=0 if is_fresh else self._counts_from)
            progress = SessionProgress(origin, counted, attended=False)
            self._all[id] = WatchedSession(progress, self.config, self._run_began_at)
            with suppress(OSError):
                self.spool.mark(CLAIMED, id)
        session = self.current[id] = self._all[id]
        session.begin(origin, self.began_at, has_history=not is_fresh)
        self._publish([session.seen_event()])
        return session

    def read_line(self, session: WatchedSession, line: bytes) -> None:
        """Reads a line of the session's stream."""
        if session.stream is None:
            assert session.cli.stream
            model = session.cli.parse(self.argv).value("-m", "--model")
            session.stream = StreamTail(session.cli.stream(model or ""))
            session.stream.reader.session = session.progress.origin.session
        session.stream.add(line)

    def read_note(self, note: HookNote) -> None:
        is_fresh = note.moment == START and not note.continues
        session = self.open(CLIS[note.origin.cli], note.origin.session, is_fresh=is_fresh)
        if note.opens:  # A script may resume a session that it has closed.
            session.progress.closing = False
        self._follow(session, note.origin.transcript)
        self._publish(session.read_note(replace(note, attended=None)))

    def poll(self, *, has_exited: bool) -> None:
        """Publishes what the records have gained."""
        sessions, now = list(self.current.items()), time.time()
        if seeks := has_exited or now - self._sought_at > _SEEK_EVERY:
            self._sought_at = now
        for id, session in sessions if has_exited else sessions[-_FOLLOWED_AT_ONCE:]:
            if seeks and not session.progress.origin.transcript:
                found = session.cli.transcripts(self._environments.get(id, os.environ), id)
                self._follow(session, str(found[-1]) if found else "")
            self._publish(session.new_events(now, at_rest=has_exited or session.progress.closing))
        if sessions and not has_exited:
            self._publish(sessions[-1][1].status(now))

    def prepare_to_resume(self) -> None:
        for session in self.current.values():
            if transcript := session.progress.origin.transcript:
                with suppress(OSError):
                    session.cli.prepare_to_resume(Path(transcript))

    def take_over(self, cli: Cli, id: str) -> None:
        """Prepares to resume a session that another process has left."""
        with suppress(OSError):
            for transcript in cli.transcripts(os.environ, id)[-1:]:
                cli.prepare_to_resume(transcript)

    def _follow(self, session: WatchedSession, transcript: str) -> None:
        if session.follow(transcript):
            self._publish([session.seen_event()])

    def _publish(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, TurnTaken):
                self.turns += 1
                self.shows_life |= Reply(event.turn.kind).shows_life
            self.progress += isinstance(event, PROGRESS)
            self.status = event if isinstance(event, StatusChanged) else self.status
            if not self._told or self._told.admits(event):
                self._reporter.publish(event)
