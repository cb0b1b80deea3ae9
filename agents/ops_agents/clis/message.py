"""What a reader finds in a CLI's records, whichever program wrote them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ops_agents.replies.reply import Call
from ops_bus.endings import Sign
from ops_bus.events.turns import Usage


@dataclass(slots=True)
class ModelMessage:
    """One model message. It grows while the lines that belong to it are read."""

    id: str  # The same in every file that holds a copy.
    session: str  # For a copy in a fork, the session that it was copied from, if that is known.
    number: int  # Its place among the messages of its file, from 1.
    at: float | None
    after_user: bool
    after_compaction: bool
    by_subagent: bool
    parts: list[Any] = field(default_factory=list)  # Its blocks, items or parts, as its provider sent them.
    stop: str = ""  # The provider's finish reason, if that is recorded.
    calls: dict[str, Call] = field(default_factory=dict)  # By id.
    returned: dict[str, int] = field(default_factory=dict)  # By call, its result's place in the file, from 1.
    usage: Usage | None = None
    is_whole: bool = False  # No part is still to come.
    is_turn: bool = True  # A side request, such as for a summary, only costs tokens.


class Observation(NamedTuple):
    """Evidence of a session's ending. `quote` is in the session's own words, and is not masked yet."""

    sign: Sign
    sentence: str
    quote: str = ""
    at: float | None = None


class Limit(NamedTuple):
    """A usage or rate limit that is holding the session back."""

    message: str
    resets_at: float | None
    since: float


TORN = Observation("torn", "The session was closed in the middle of a turn, and nothing says why.")
INTERRUPTED = Observation("interrupted", "It was interrupted.")
