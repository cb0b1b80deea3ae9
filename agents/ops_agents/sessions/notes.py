"""What one call of the hook leaves for the sidecar or the wrapper."""

import logging
from collections.abc import Iterator

import msgspec

from ops_agents.hooks.spool import NOTES, Spool
from ops_bus.endings import Outcome
from ops_bus.events.base import Id, Name
from ops_bus.value import Value

_log = logging.getLogger(__name__)


class Origin(Value):
    cli: str
    session: Id
    agent: Name
    run: Id
    leg: int
    pid: int
    wrapped: bool  # `ops-console run` starts the leg, beats for it and ends it.
    folder: str
    transcript: str


class Note(Value):
    origin: Origin
    at: float
    moment: str
    subagent: str = ""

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


def take_notes(spool: Spool, most: int | None = None) -> Iterator[Note]:
    """In order. Each is removed only when the next is asked for, so a reader that dies loses none."""
    for name in spool.names(NOTES)[:most]:
        try:
            note = msgspec.convert(spool.read(NOTES, name), Note)
        except msgspec.ValidationError as error:
            _log.warning("the hook's note %s was skipped: %r", name, error)
        else:
            yield note
        spool.remove(NOTES, name)
