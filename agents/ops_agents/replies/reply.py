"""The order in which a reply is judged: error, refused, cut off, paused, tool call, text, empty."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from ops_agents import silence
from ops_bus.events.turns import ReplyKind, Usage

NO_REPLY = "no reply"  # A response that only carries usage, or says that a model was loaded.


class Call(NamedTuple):
    name: str
    args: object = None
    result: object = None
    failed: bool = False
    at: float | None = None  # When it was made, if not with its reply.


class Reply(NamedTuple):
    kind: ReplyKind
    cause: str = ""  # Why it is anything but a tool call or a whole answer.
    text: str = ""  # What a reader would see.
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    usage: Usage | None = None
    history: tuple[Any, ...] = ()  # The reply as messages that its provider takes back.

    @property
    def is_answer(self) -> bool:
        return self.kind == "text" and not self.cause

    @property
    def is_turn(self) -> bool:
        return self.cause != NO_REPLY

    @property
    def shows_life(self) -> bool:
        """Whether it ends a row of empty replies."""
        return self.kind in ("text", "tools", "truncated")

    def with_history(self, messages: Sequence[Any]) -> "Reply":
        """Providers reject an empty message, and one that failed is best not repeated."""
        return self if self.kind in ("empty", "refused", "error") else self._replace(history=tuple(messages))


class Ending(Enum):
    """Why the provider says that the reply ended."""

    WHOLE = auto()
    UNKNOWN = auto()
    PAUSED = auto()
    CUT_OFF = auto()
    REFUSED = auto()
    ERROR = auto()


_DECISIVE: dict[Ending, ReplyKind] = {
    Ending.ERROR: "error",
    Ending.REFUSED: "refused",
    Ending.PAUSED: "paused",
}


def judged(
    ending: Ending = Ending.WHOLE,
    detail: str = "",
    *,
    text: str = "",
    thoughts: Sequence[str] = (),
    calls: Sequence[Call] = (),
    media: bool = False,
    activity: str = "",
    usage: Usage | None = None,
) -> Reply:
    """`detail` is the provider's word for the ending. `media` is an answer in sound, pictures or data;
    `activity` names something that is neither an answer nor silence, such as a server-side search."""
    empty = silence.empty_cause(text, reasoned=bool(thoughts), cut_off=ending is Ending.CUT_OFF)
    said, thought = silence.split_reasoning(text)
    reasoning = "\n".join(filter(None, [*thoughts, thought]))
    kind, cause = _kind(ending, detail, "" if media else empty, bool(calls), activity)
    said = "" if silence.is_blank(said) else said
    return Reply(kind, cause, said, reasoning, tuple(calls) if kind == "tools" else (), usage)


def _kind(ending: Ending, detail: str, empty: str, called: bool, activity: str) -> tuple[ReplyKind, str]:
    if ending in _DECISIVE:
        return _DECISIVE[ending], detail
    if ending is Ending.CUT_OFF:  # Its last call may be partial, so none of them is run.
        return ("empty", silence.CUT_OFF_CALL if called else empty) if empty else ("truncated", detail)
    if called:
        return "tools", ""
    if empty:
        return ("text", f"only {activity}") if activity else ("empty", empty)
    return "text", (detail or "an unknown finish reason") if ending is Ending.UNKNOWN else ""
