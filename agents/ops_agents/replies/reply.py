"""A model's reply, judged in this order: error, refused, cut off, paused, tool call, text, empty."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from ops_agents.replies.empty_replies import adjective_for, empty_cause, is_blank, split_reasoning
from ops_bus.endings import Sign
from ops_bus.events.turns import ReplyKind, Usage

NO_REPLY = "no reply"  # A response that only carries usage, or says that a model was loaded.
CUT_OFF_CALL = "cut off in a tool call"


class Call(NamedTuple):
    """A tool call, with its result if that is known."""

    name: str
    args: object = None
    result: object = None
    failed: bool = False
    at: float | None = None  # When it was made, if not with its reply.


class Reply(NamedTuple):
    """A model's reply in one form for every provider."""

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
        """With none if it is empty, which providers reject, or failed, which is best not repeated."""
        return self if self.kind in ("empty", "refused", "error") else self._replace(history=tuple(messages))


class Finish(Enum):
    """Why the provider says that a reply ended, the gravest first."""

    ERROR = auto()
    REFUSED = auto()
    CUT_OFF = auto()
    PAUSED = auto()
    WHOLE = auto()
    UNKNOWN = auto()


# Every provider's words, since gateways and frameworks pass on one another's.
_WORDS = {
    Finish.ERROR: """
        error failed cancelled server_timeout schema_enforcement_failed insufficient_system_resource
        malformed_function_call malformed_response malformed_model_output malformed_tool_use
        unexpected_tool_call too_many_tool_calls missing_thought_signature language""",
    Finish.REFUSED: """
        refusal content_filter content_filtered guardrail_intervened
        safety recitation blocklist prohibited_content spii model_armor image_safety""",
    Finish.CUT_OFF: """
        length max_tokens max_output_tokens incomplete continuation
        model_length context_exceeded model_context_window_exceeded""",
    Finish.PAUSED: "pause_turn compaction suspended queued in_progress steered",
    Finish.WHOLE: """
        stop end_turn stop_sequence eos eos_token complete completed
        tool_use tool_call tool_calls function_call""",
}
_KNOWN = {word: finish for finish, words in _WORDS.items() for word in words.split()}
_KINDS: dict[Finish, ReplyKind] = {Finish.ERROR: "error", Finish.REFUSED: "refused", Finish.PAUSED: "paused"}


def finish_of(*words: str) -> tuple[Finish, str]:
    """The gravest finish that one of the words names, and that word. UNKNOWN if it knows none of them."""
    known = [(finish, word) for word in words if (finish := _KNOWN.get(word.lower()))]
    unknown = Finish.UNKNOWN, next(filter(None, words), "")
    return min(known, key=lambda each: each[0].value, default=unknown)


def judged(
    finish: Finish = Finish.WHOLE,
    detail: str = "",
    *,
    text: str = "",
    thoughts: Sequence[str] = (),
    calls: Sequence[Call] = (),
    media: bool = False,
    activity: str = "",
    usage: Usage | None = None,
) -> Reply:
    """The reply that these parts amount to. `detail` is the provider's word for the finish.

    `media` is an answer in sound, pictures or data. `activity` names something that is no answer but
    not empty either, such as a server-side search.
    """
    empty = empty_cause(text, reasoned=bool(thoughts), cut_off=finish is Finish.CUT_OFF)
    said, thought = split_reasoning(text)
    reasoning = "\n".join(filter(None, [*thoughts, thought]))
    kind, cause = _kind(finish, detail, "" if media else empty, bool(calls), activity)
    said = "" if is_blank(said) else said
    return Reply(kind, cause, said, reasoning, tuple(calls) if kind == "tools" else (), usage)


def _kind(finish: Finish, detail: str, empty: str, called: bool, activity: str) -> tuple[ReplyKind, str]:
    if finish in _KINDS:
        return _KINDS[finish], detail
    if finish is Finish.CUT_OFF:  # Its last call may be partial, so none of them is run.
        return ("empty", CUT_OFF_CALL if called else empty) if empty else ("truncated", detail)
    if called:
        return "tools", ""
    if empty:
        return ("text", f"only {activity}") if activity else ("empty", empty)
    return "text", (detail or "an unknown finish reason") if finish is Finish.UNKNOWN else ""


def last_words(reply: Reply) -> tuple[Sign, str]:
    """What a reply shows of its leg's ending if nothing follows it: the sign, and a sentence."""
    if reply.is_answer:
        return "done", "Its last reply was a whole answer."
    if reply.kind == "refused":
        return "failed", "The model refused."
    if reply.kind == "error":
        return "failed", f"The model's reply was an error: {reply.cause}"
    if reply.kind == "tools":
        return "unfinished", "It ended after a tool call, without saying that it was done."
    adjective = adjective_for(reply.cause) if reply.kind == "empty" else "unfinished"
    return "unfinished", f"Its last reply was {adjective} ({reply.cause})."
