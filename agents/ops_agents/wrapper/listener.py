"""Finds the agent sessions in a running command: by its stream, its hooks or its processes."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from ops_agents.clis.contract import Environment
from ops_agents.clis.registry import CLIS, cli_run_by
from ops_agents.hooks.spool import Spool
from ops_agents.legs import joining
from ops_agents.legs.endings import ADOPTED, Notes
from ops_agents.sessions.hook_files import take_notes
from ops_agents.sessions.session import WatchedSession, contained
from ops_agents.wrapper.search import Launch, launches_below
from ops_agents.wrapper.sessions import WrappedSessions
from ops_bus.warning import warn_once

if TYPE_CHECKING:
    from ops_agents.wrapper.telemetry import WrappedTelemetry

# Listing processes takes milliseconds, so after the first seconds it is done less often.
_EAGER_SECONDS = 10.0
_SEARCH_EVERY = 1.0

_LINES_TO_RECOGNISE = 1000  # Past these, output that has named no session is only passed on.
_MAX_KEPT_BYTES = 4 * 2**20

_contained = partial(contained, "part of the session was not recorded", partial(warn_once, "listener"))


class OutputBuffer:
    """Holds lines of standard output between the thread that passes them on and the one that reads them."""

    def __init__(self, *, is_an_answer: bool) -> None:
        self.is_a_stream = False  # Set once a record has named a session.
        self._is_an_answer = is_an_answer
        self._records: deque[bytes] = deque()
        self._kept: list[bytes] = []
        self._lines = self._bytes = 0

    def add(self, line: bytes) -> bool:
        """Returns False once there is no point in reading on."""
        self._lines += 1
        self._bytes += len(line)
        if line.lstrip().startswith(b"{"):
            self._records.append(line)
        keeps = self._is_an_answer and not self.is_a_stream and self._bytes <= _MAX_KEPT_BYTES
        if keeps:
            self._kept.append(line)
        return keeps or self.is_a_stream or self._lines < _LINES_TO_RECOGNISE

    def records(self) -> Iterator[dict[str, Any]]:
        """The lines since the last call that are JSON objects."""
        for _ in range(len(self._records)):
            with suppress(msgspec.DecodeError, RecursionError):  # A torn line, or just text.
                yield msgspec.json.decode(self._records.popleft().decode(errors="replace"))

    @property
    def text(self) -> str:
        """All the output of a CLI that prints no stream."""
        return b"\n".join(self._kept).decode(errors="replace")

    def document(self) -> list[dict[str, Any]]:
        """The records in `text`, if it is one JSON object or a list of them."""
        with suppress(msgspec.DecodeError, RecursionError):
            whole = msgspec.json.decode(self.text)
            records = whole if isinstance(whole, list) else [whole]
            return [each for each in records if isinstance(each, dict)]
        return []


class Listener:
    """Polls one execution, and hands each session that it finds to `sessions`. `argv` is as executed."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Environment,
        sessions: WrappedSessions,
        notes: Notes,
        telemetry: "WrappedTelemetry | None",
    ) -> None:
        self.cli = cli_run_by(argv)  # If the command is one itself.
        self.output = OutputBuffer(is_an_answer=self.cli is not None)
        self.streaming: WatchedSession | None = None
        self.has_hooks = False
        self.answered_for: set[str] = set()  # The sessions that came before a part of the command was done.
        self._is_past_a_part = False
        self.argv, self.environment = argv, env
        self.sessions, self.notes, self.telemetry = sessions, notes, telemetry
        self._seeking: list[Launch] = []
        self._launched: set[int] = set()
        self._began = self._searched = time.monotonic()

    @property
    def is_adopted(self) -> bool:
        """Whether a Python leg inside speaks for itself, and for the work of its children."""
        return self.notes.read(ADOPTED) is not None and not self.has_a_finished_part

    @property
    def has_a_finished_part(self) -> bool:
        verdict = self.notes.verdict()
        return verdict is not None and verdict.witness == "part"

    @property
    def turns(self) -> int:
        return self.sessions.turns + (self.telemetry.turns if self.telemetry else 0)

    @property
    def progress(self) -> int:
        """How many events have shown some."""
        return self.sessions.progress + (self.telemetry.progress if self.telemetry else 0)

    @property
    def cannot_be_prompted(self) -> bool:
        """Whether its model is known only by telemetry, which offers no way back."""
        return bool(self.telemetry and self.telemetry.turns) and not (
            self.is_adopted or self.sessions.current
        )

    def poll(self, pid: int, *, has_exited: bool = False) -> None:
        with _contained():
            self._read(self.output.records())
            if has_exited and not self.output.is_a_stream:
                self._read(self.output.document())
        with _contained():
            self._read_notes()
        if not self._is_past_a_part and self.has_a_finished_part:
            self._is_past_a_part, self.answered_for = True, set(self.sessions.current)
        with _contained():
            self._search(pid, has_exited)
        with _contained():
            self.sessions.poll(has_exited=has_exited)
        if self.telemetry:
            with _contained():
                self.telemetry.poll(has_exited=has_exited)

    def _read(self, records: Iterable[dict[str, Any]]) -> None:
        for record in records:
            for cli in CLIS.values():
                if cli.stream and (id := cli.stream.session_in(record)[:200]):
                    self.streaming = self.sessions.open(cli, id)
                    self.output.is_a_stream = True
            if self.streaming:
                self.sessions.read_line(self.streaming, msgspec.json.encode(record))

    def _read_notes(self) -> None:
        for note in take_notes(Spool(self.notes.folder)) if self.notes.folder else ():
            self.has_hooks = True
            with _contained():  # Or it would stay, and hold up all that follow.
                self.sessions.read_note(note)

    def _search(self, pid: int, has_exited: bool) -> None:
        now = time.monotonic()
        if not (has_exited or now - self._began < _EAGER_SECONDS or now - self._searched > _SEARCH_EVERY):
            return
        self._searched = now
        for launch in self._new_launches(pid):
            self._launched.add(launch.pid)
            self._seeking.append(launch)
        for launch in list(self._seeking):
            if id := launch.session(self.sessions.spool, known=self._known_session(launch, pid)):
                self.sessions.open(launch.cli, id, launch.environment)
            elif launch.has_exited and launch.prompt is not None and not (self.cli or self.sessions.current):
                advice = "ask it for a JSON stream, or let it keep its session"
                warn_once("unread", f"{launch.cli.title} left no record, so it was not watched: {advice}")
            if id or launch.has_exited:
                self._seeking.remove(launch)

    def _new_launches(self, pid: int) -> Iterator[Launch]:
        """The CLIs that have started since."""
        if self.cli and not self._launched:
            yield Launch(self.cli, self.argv, self.environment, pid, self.sessions.began_at)
        elif not self.is_adopted:
            yield from launches_below(pid, self.environment[joining.RUN_ID], self._launched)

    def _known_session(self, launch: Launch, pid: int) -> str:
        """The command's own session is the first that its stream or its hooks name."""
        return next(iter(self.sessions.current), "") if self.cli and launch.pid == pid else ""
