"""Follows all of this host's attached sessions, for the sidecar."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Protocol

import msgspec

from ops_agents.clis.dialect import TAKEN_OVER
from ops_agents.hooks.spool import CLAIMED, INBOXES, NOTES, PROGRESS, Spool
from ops_agents.sessions.attached import AttachedSession
from ops_agents.sessions.hook_files import HookNote, mirror_inbox, take_notes
from ops_agents.sessions.session import contained
from ops_agents.sessions.state import PublishedCounts, SessionProgress, Unwritten
from ops_agents.sessions.steps import Outboxes, finish_step, write_step
from ops_bus.config.schema import Config
from ops_bus.events.base import Event
from ops_bus.home import Home
from ops_bus.messages import Message

_LINGER = 10.0  # A transcript's last lines may follow the last hook.
_NOTES_AT_ONCE = 500
_log = logging.getLogger(__name__)


class RelayHost(Outboxes, Protocol):
    """What the relay needs of the sidecar: this host's settings, and a link that speaks for any agent."""

    name: str
    home: Home
    config: Config

    def beat(self, event: Event, agent: str) -> None: ...
    def inbox(self, agent: str) -> tuple[Message, ...]: ...


class Relay:
    """Publishes the sessions' notes and transcripts, and mirrors their agents' inboxes as files.

    One session's damage costs the others nothing, and is not tried again.
    """

    def __init__(self, host: RelayHost) -> None:
        self._host = host
        self._spool = Spool(host.home.folder)
        self._sessions: dict[str, AttachedSession] = {}
        for name in self._spool.names(PROGRESS):
            if (progress := self._load(name)) and (progress.followed or progress.unwritten):
                with contained(f"the last step of session {name} may be incomplete", _log.warning):
                    self._finish_step(self._adopt(progress))

    def publish_notes(self) -> bool:
        """Returns whether more are waiting. A note is removed only once its events are in the outbox."""
        for note in take_notes(self._spool, _NOTES_AT_ONCE):
            with contained(f"a note of session {note.origin.session} was skipped", _log.warning):
                if note.moment == TAKEN_OVER:
                    self._hand_over(note)
                elif not (note.origin.wrapped and self._spool.is_marked(CLAIMED, note.origin.session)):
                    session = self._session_of(note)
                    if session.progress.last_note != note.name:
                        session.progress.last_note = note.name
                        self._publish(session, session.events_of(note))
        return bool(self._spool.names(NOTES))

    def follow_transcripts(self) -> None:
        for id, session in list(self._sessions.items()):
            with contained(f"the transcript of session {id} was skipped", _log.warning):
                self._publish(session, session.new_events(time.time()))
            if session.is_alive():
                session.needed_at = time.monotonic()
            elif time.monotonic() - session.needed_at > _LINGER:
                self._drop(session)

    def mirror_inboxes(self) -> None:
        working = {session.progress.origin.agent for session in self._sessions.values()}
        for agent in working.union(self._spool.names(INBOXES)):
            mirror_inbox(self._host.home, self._host.config, agent, self._host.inbox(agent))

    def beat(self, period: float | None = None) -> None:
        """For the sessions whose agent has this heartbeat, or for all."""
        for session in list(self._sessions.values()):
            origin = session.progress.origin
            is_due = period in (None, self._host.config.legs_of(origin.agent).heartbeat)
            if is_due and not origin.wrapped and session.is_alive():
                self._host.beat(session.heartbeat(time.time()), origin.agent)

    def _hand_over(self, note: HookNote) -> None:
        """Leaves a session to the wrapper, whose run has all that the transcript gains from now on."""
        if session := self._sessions.get(note.origin.session):
            self._publish(session, session.leave_leg(note.at))
            self._drop(session)
        progress = SessionProgress(note.origin, PublishedCounts(), followed=False)
        self._spool.write(PROGRESS, note.origin.session, msgspec.to_builtins(progress))

    def _drop(self, session: AttachedSession) -> None:
        session.progress.followed = False
        self._store(session)
        del self._sessions[session.progress.origin.session]

    def _session_of(self, note: HookNote) -> AttachedSession:
        session = self._sessions.get(note.origin.session)
        progress = session.progress if session else self._load(note.origin.session)
        if progress and progress.origin.run == note.origin.run:
            return session or self._adopt(progress)
        has_history = note.continues or progress
        return self._adopt(SessionProgress(note.origin, PublishedCounts(since=note.at if has_history else 0)))

    def _adopt(self, progress: SessionProgress) -> AttachedSession:
        id, progress.followed = progress.origin.session, True
        self._sessions[id] = AttachedSession(progress, self._host.name, self._host.home, self._host.config)
        return self._sessions[id]

    def _publish(self, session: AttachedSession, step: Iterable[Event]) -> None:
        progress, origin = session.progress, session.progress.origin

        def remember(unwritten: Unwritten) -> None:
            progress.unwritten = unwritten
            with suppress(OSError):  # The events may still reach the bus.
                self._store(session)

        write_step(self._host, origin.agent, step, remember, whose=f"session {origin.session}")
        progress.unwritten = None
        self._store(session)

    def _finish_step(self, session: AttachedSession) -> None:
        if step := session.progress.unwritten:
            finish_step(self._host, session.progress.origin.agent, step)
            session.progress.unwritten = None
            self._store(session)

    def _store(self, session: AttachedSession) -> None:
        progress = session.progress
        if (stored := msgspec.to_builtins(progress)) != session.stored:
            self._spool.write(PROGRESS, progress.origin.session, stored, durable=progress.holds_ending)
            session.stored = stored

    def _load(self, session: str) -> SessionProgress | None:
        try:
            return msgspec.convert(self._spool.read(PROGRESS, session), SessionProgress)
        except msgspec.ValidationError:
            return None
