"""The JSON streams of Claude Code, Codex and Gemini CLI, recognised by what they print."""

from collections.abc import Sequence

import msgspec

from ops_agents import hooks
from ops_agents.legs.reporter import Reporter, Verdict
from ops_agents.wrapper.streams.claude_code import ClaudeCode
from ops_agents.wrapper.streams.codex import Codex
from ops_agents.wrapper.streams.gemini import Gemini
from ops_agents.wrapper.streams.stream import Record, Stream
from ops_bus.events.sessions import SessionSeen
from ops_bus.home import Home
from ops_bus.warning import warn_once

LINES_TO_RECOGNISE = 1000  # Past these, output that opened no session is only passed on.

_STREAMS = (ClaudeCode, Codex, Gemini)


class Listener:
    """Follows a command's standard output through all the executions of one run."""

    def __init__(self, argv: Sequence[str], home: Home) -> None:
        self._argv = argv
        self._home = home
        self._stream: Stream | None = None
        self._is_open = False  # Whether this execution has named its session.
        self._lines = 0

    def begin(self, reporter: Reporter) -> None:
        self._reporter, self._is_open, self._lines = reporter, False, 0
        if self._stream:
            self._stream.begin(reporter)

    def read_line(self, line: bytes) -> bool:
        """False once there is no point in reading on."""
        self._lines += 1
        try:
            if line.lstrip().startswith(b"{"):
                self._read(msgspec.json.decode(line.decode(errors="replace")))
        except msgspec.DecodeError:
            pass  # A torn line, or just text.
        except Exception as error:  # Formats drift, and the command's output must keep flowing.
            warn_once("stream", f"skipped a line of the command's output: {error!r}")
        return self._stream is not None or self._lines < LINES_TO_RECOGNISE

    def end(self) -> None:
        if self._stream:
            self._stream.end()

    @property
    def can_resume(self) -> bool:
        return bool(self._stream and self._stream.resuming("?"))

    def resuming(self, prompt: str) -> list[str]:
        assert self._stream
        return self._stream.resuming(f"[ops-console] {prompt}")  # So it never reads as an option.

    @property
    def turns(self) -> int:
        return self._stream.turns if self._stream else 0

    @property
    def shows_life(self) -> bool:
        return bool(self._stream and self._stream.shows_life)

    @property
    def empty_cause(self) -> str:
        last = self._stream and self._stream.last
        return last.cause if last and last.kind == "empty" else ""

    def failure(self, status: int) -> Verdict | None:
        return self._stream.verdict(status) if self._stream else None

    def _read(self, record: Record) -> None:
        for kind in _STREAMS:
            if session := kind.session_opened_by(record):
                self._open(kind, session[:200])
        if self._stream:
            self._stream.read(record)

    def _open(self, kind: type[Stream], session: str) -> None:
        if not isinstance(self._stream, kind):
            self._stream = kind(self._argv, self._reporter)
        if not self._is_open or session != self._stream.session:
            self._is_open, self._stream.session = True, session
            hooks.claim(self._home.folder, session)
            self._reporter.say(SessionSeen, session=session, cli=kind.name)
