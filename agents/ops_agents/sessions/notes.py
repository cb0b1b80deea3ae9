"""What one call of the hook leaves for the sidecar."""

from ops_bus.events.base import Id, Name
from ops_bus.events.runs import Outcome
from ops_bus.value import Value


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
    subagent_transcript: str = ""

    # What the hook made of it.
    opens: bool = False  # This is the first note of its leg.
    cause: str = ""  # Why the reply is empty.
    nudged: bool = False
    goes_on: bool = False  # The hook gave the model something to answer.
    received: tuple[Id, ...] = ()
    outcome: Outcome | None = None
    reason: str = ""
