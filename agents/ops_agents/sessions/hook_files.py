"""The other side of the hook's files: reads its notes and marks, and writes its inboxes."""

import logging
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from ops_agents.clis.contract import Cli
from ops_agents.hooks.spool import CLAIMED, INBOXES, NOTES, SESSIONS, Spool
from ops_agents.replies.reply import Reply
from ops_bus.config.schema import Config
from ops_bus.endings import Outcome
from ops_bus.events.base import Id, Name
from ops_bus.home import Home
from ops_bus.messages import Message
from ops_bus.value import Value

_MOST_READ = 20
_log = logging.getLogger(__name__)


class SessionOrigin(Value):
    """The session that a note is from, and the leg that it counts as."""

    cli: str
    session: Id
    agent: Name
    run: Id
    leg: int
    pid: int
    wrapped: bool  # `ops-console run` starts the leg, beats for it and ends it.
    folder: str
    transcript: str


class HookNote(Value):
    """What one call of the hook leaves for the sidecar or the wrapper."""

    origin: SessionOrigin
    at: float
    moment: str
    subagent: str = ""
    name: str = ""  # Of its file.

    # What the CLI said.
    text: str = ""  # A reply, a tool's result, a request or an error.
    tool: str = ""
    args: str = ""
    failed: bool = False
    continues: bool = False  # The session starts with the history of another, or its own.
    idle: bool = False
    compacted: bool = False
    background: bool = False  # It stopped with background work pending.
    rate_limited: bool = False

    # What the hook made of it.
    opens: bool = False  # This is the first note of its leg.
    attended: bool | None = None  # Whether a person is there. None: this note does not say.
    cause: str = ""  # Why the reply is empty.
    nudged: bool = False
    goes_on: bool = False  # The hook gave the model something to answer.
    received: tuple[Id, ...] = ()
    outcome: Outcome | None = None
    reason: str = ""

    @property
    def reply(self) -> Reply:
        """The reply at a stop, as far as the hook was shown it."""
        return Reply("empty" if self.cause else "text", self.cause, self.text)


def take_notes(spool: Spool, most: int | None = None) -> Iterator[HookNote]:
    """Yields notes in order. Each is removed when the next is asked for, so a reader that dies loses none."""
    for name in spool.names(NOTES)[:most]:
        try:
            note = msgspec.convert(spool.read(NOTES, name) | {"name": name}, HookNote)
        except msgspec.ValidationError as error:
            _log.warning("the hook's note %s was skipped: %r", name, error)
        else:
            yield note
        spool.remove(NOTES, name)


def mirror_inbox(home: Home, config: Config, agent: str, messages: Iterable[Message] = ()) -> None:
    """Writes an agent's inbox where its hooks can read it with no bus. The sidecar then keeps it current."""
    spool = Spool(home.folder)
    mirror = {
        "max_nudges": config.replies.max_nudges,
        "environment": home.environment(),
        "messages": msgspec.to_builtins(list(messages)),
    }
    if spool.read(INBOXES, agent) != mirror:
        spool.write(INBOXES, agent, mirror)


class LatestSession(NamedTuple):
    """A CLI's latest session, and whether its hooks fired."""

    id: str
    was_watched: bool


def latest_session(cli: Cli, home: Home, since: float) -> LatestSession | None:
    """The latest that began after `since` and had a prompt, leaving out those that only the wrapper saw."""
    spool = Spool(home.folder)
    for path in cli.transcripts(os.environ, since=since)[: -_MOST_READ - 1 : -1]:
        reader = cli.follow(path).read_through()
        if reader.ending and (reader.first_at or 0) >= since:
            was_watched = spool.is_marked(SESSIONS, reader.session)
            if was_watched or not spool.is_marked(CLAIMED, reader.session):
                return LatestSession(reader.session, was_watched)
    return None
