"""Judges a model call's reply by what its spans show of it. Hidden content is never an empty reply."""

from typing import NamedTuple

from msgspec.structs import replace

from ops_agents.replies.reply import Call, Finish, Reply, finish_of, judged
from ops_agents.telemetry.dialects.content import History
from ops_agents.telemetry.dialects.messages import Message
from ops_agents.telemetry.dialects.spans import Span
from ops_agents.telemetry.twins import Sighting
from ops_bus.events.turns import UNIQUE_ID_FROM, Usage

_OF_A_TOOL_CALL = ("tool_use", "tool_call", "tool_calls", "function_call")


class ModelCall(NamedTuple):
    """One call to a model. For one that has been counted, `usage` and `history` are only what is new."""

    id: str
    span: Span
    reply: Reply
    how_to_show: str  # Empty unless the reply is hidden.
    usage: Usage | None
    history: History | None
    first: Span | None  # How an earlier request showed it.
    is_told: bool = False  # Its turn has been published by other means.

    @property
    def trace(self) -> str:
        """Empty for a bare call."""
        return self.span.parent_trace

    @property
    def task(self) -> int:
        return self.history.task if self.history else 0


Step = ModelCall | Span | Usage  # A tool's or an agent's span, or the tokens of a call that is no turn.


def model_call(seen: Sighting, *, shows_replies: bool) -> ModelCall:
    """`shows_replies`: its instrumentation has shown another reply of its process."""
    span, history = seen.span, seen.span.content.history
    if _was_broken_off(span, shows_replies):
        span = replace(span, error="it was cancelled before any reply")
    reply, is_hidden = _reply_of(span, shows_replies)
    usage = span.usage if not (seen.first and seen.first.usage) else None
    message = span.response if len(span.response) >= UNIQUE_ID_FROM else seen.call
    return ModelCall(
        id=seen.call,
        span=span,
        reply=reply,
        how_to_show=span.how_to_show if is_hidden else "",
        usage=usage and replace(usage, message=message),
        history=history._replace(results=()) if history and seen.had_history else history,
        first=seen.first,
    )


def _was_broken_off(span: Span, shows_replies: bool) -> bool:
    """As at a time-out, which leaves a span with no outcome of any kind."""
    reply, history = span.content
    has_outcome = span.error or span.usage or span.finishes or span.response or span.is_damaged
    return (shows_replies or bool(history and history.task)) and reply is None and not has_outcome


def _reply_of(span: Span, shows_replies: bool) -> tuple[Reply, bool]:
    """And whether it is hidden."""
    if span.error:
        return Reply("error", span.error), False
    message = span.content.reply or Message()
    words = [word.replace("-", "_") for word in (*span.finishes, message.finish) if word]
    finish, detail = finish_of(*words or ["stop"])
    calls = [call for _, call in message.calls]
    says_it_called = any(word in _OF_A_TOOL_CALL for word in words)
    if _is_shown(span, shows_replies) and (calls or message.text or not says_it_called):
        reply = judged(
            finish,
            detail,
            text=message.text,
            thoughts=message.thoughts,
            calls=calls,
            media=message.has_media,
            activity=message.activity,
        )
        return reply, False
    # Only the shape is known. `media` stands for the hidden text, so that it is not judged empty.
    reply = judged(finish, detail, media=True, calls=calls or ([Call("")] if says_it_called else []))
    is_hidden = finish not in (Finish.ERROR, Finish.REFUSED)
    return reply._replace(calls=tuple(calls) if reply.calls else ()), is_hidden


def _is_shown(span: Span, shows_replies: bool) -> bool:
    message, history = span.content
    shows_prompt = bool(history and history.task)
    if message is None:  # Some instrumentations write nothing for a reply with nothing in it.
        return shows_replies and shows_prompt and span.usage is not None and not span.is_damaged
    return not message.is_hidden and (message.shows_content or shows_replies or shows_prompt)
