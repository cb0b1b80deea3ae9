"""What a transcript says, whichever program wrote it."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ops_agents.replies.reply import Ending as Stop
from ops_bus.events.turns import Tokens


class Call(NamedTuple):
    name: str
    args: Any
    at: float | None
    result: str | None = None
    failed: bool = False


@dataclass(slots=True)
class Reply:
    """One model message. It grows while the lines that belong to it are read."""

    id: str  # The same in every file that holds a copy.
    session: str  # For a copy in a fork, the session that it was copied from, if that is recorded.
    number: int  # Its place among the replies of its file, from 1.
    at: float | None
    after_user: bool
    by_subagent: bool
    model: str = ""
    text: str = ""
    reasoning: str = ""
    calls: dict[str, Call] = field(default_factory=dict)
    tokens: Tokens | None = None
    cache_write_1h: int = 0
    reasoned: bool = False  # Reasoning is often recorded without its text.
    stop: Stop = Stop.UNKNOWN


class Ending(NamedTuple):
    outcome: Literal["done", "silent_stop", "failed", "stopped", "unknown"]
    reason: str
    rate_limited: bool = False


NO_ENDING = Ending("unknown", "The transcript records no ending.")
INTERRUPTED = Ending("stopped", "The user interrupted it.")
