"""Reads and follows a session in OpenCode's database."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ops_agents.clis.message import TORN
from ops_agents.clis.opencode import database
from ops_agents.clis.opencode.records import MessageError, MessagePart, OpenCodeRecords
from ops_agents.clis.reader import OUR_PROMPT, Reader
from ops_agents.clis.tail import Tail
from ops_agents.replies.fields import field
from ops_agents.replies.usage import model_name

Milliseconds = Annotated[float, Meta(ge=0, le=1e13)]

_NOBODY_TO_ASK = {"permission": "question", "pattern": "*", "action": "deny"}  # As `opencode run` sets it.


class _Session(Struct):
    id: str
    root: str  # The session of the main agent.
    directory: str
    created: Milliseconds
    permission: list[Any]
    children: list[str]


class _Times(Struct):
    created: Milliseconds
    completed: Milliseconds | None = None


class _Info(Struct):
    role: str
    time: _Times
    providerID: str = ""
    modelID: str = ""
    summary: Any = None  # True for the reply that compacts the session.
    error: MessageError | None = None


class _Message(Struct):
    id: str
    info: _Info
    parts: list[MessagePart]


class _Record(Struct):
    session: _Session | None = None
    message: _Message | None = None


class OpenCodeTranscript(OpenCodeRecords):
    """Reads one session. A reply's row changes in place until the next reply begins."""

    def _begin(self) -> None:
        self._header: _Session | None = None
        self._summary = ""  # The id of the latest.

    def subagent_files(self) -> list[Path]:
        return [self.path.with_name(child) for child in self._header.children] if self._header else []

    @property
    def _is_subagent(self) -> bool:
        return self._header is not None and self._header.id != self._header.root

    def _read(self, line: bytes) -> None:
        record = msgspec.json.decode(line, type=_Record)
        if record.session:
            self._read_header(record.session)
        elif (message := record.message) and self._header:
            if message.info.time.created < self._header.created:
                return  # A fork's copy, which counts where it came from.
            self._saw_milliseconds(message.info.time.created)
            (self._read_prompt if message.info.role == "user" else self._read_reply)(message)

    def _read_header(self, header: _Session) -> None:
        self._header, self.session, self.folder = header, header.root, header.directory
        self.first_at = header.created / 1000

    def _read_prompt(self, message: _Message) -> None:
        texts = [part for part in message.parts if part.type == "text" and not part.synthetic]
        if texts:
            is_the_plugins = field(texts[0].metadata, "opsConsole")
            text = OUR_PROMPT * bool(is_the_plugins) + unquoted(texts[0].text)
            self._saw_prompt(text, to_subagent=self._is_subagent)
        elif not self._is_subagent and any(part.type != "compaction" or part.auto for part in message.parts):
            self._saw_ending(TORN)  # OpenCode has prompted itself, to compact or to go on.

    def _read_reply(self, record: _Message) -> None:
        info = record.info
        is_summary = info.summary is True
        model, is_main = model_name(info.modelID, info.providerID), not (self._is_subagent or is_summary)
        message = self._saw_reply(record.id, record.parts, model, is_main)
        if message and is_summary:
            message.is_turn = False
            if record.id != self._summary and not self._is_subagent:
                self._summary = record.id
                self._saw_compaction()
        self._saw_milliseconds(info.time.completed or info.time.created)
        if info.error and not self._is_subagent:
            self._saw_failure(info.error)

    def _saw_milliseconds(self, at: float) -> None:
        self._saw_time(datetime.fromtimestamp(at / 1000, UTC))


class PastSession(OpenCodeTranscript):
    """A session to import, which counts as attended if it began so. A live one may have been resumed."""

    def _read_header(self, header: _Session) -> None:
        super()._read_header(header)
        self.attended = _NOBODY_TO_ASK not in header.permission


def unquoted(prompt: str) -> str:
    """`opencode run` puts quotes around a word of its command line that holds a space."""
    is_quoted = len(prompt) > 1 and prompt[0] == prompt[-1] == '"'
    return prompt[1:-1].replace('\\"', '"') if is_quoted else prompt


class SessionTail(Tail):
    """Follows the session whose address is the reader's path."""

    def __init__(self, reader: Reader) -> None:
        super().__init__(reader)
        self._file, self._session = reader.path.parent, reader.path.name
        self._header: bytes | None = None
        self._unsettled: list[database.MessageRow] = []  # The last reply and what follows it, as last read.

    @property
    def exists(self) -> bool:
        with suppress(OSError, ValueError), database.opened(self._file) as sessions:
            return sessions.session(self._session) is not None
        return self._header is not None

    def _new_records(self, until: float | None) -> Iterator[bytes]:
        with database.opened(self._file) as sessions:
            header = sessions.session(self._session)
            if header and header != self._header:
                self._header = header
                yield header
            yield from self._changed_messages(sessions, until)

    def _changed_messages(self, sessions: database.Database, until: float | None) -> Iterator[bytes]:
        known, has_changed = set(self._unsettled), False
        for row in sessions.messages(self._session, min(known)[:2] if known else (0, "")):
            if until is not None and row.created > until * 1000:
                return
            # The rows after one that has changed are read again too, so that the last has the last word.
            if has_changed := has_changed or row not in known:
                earlier = [] if row.is_reply else [each for each in self._unsettled if each[:2] < row[:2]]
                self._unsettled = [*earlier, row]
                yield row.record
