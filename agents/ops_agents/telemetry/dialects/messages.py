"""Reads one message of a conversation, in any of the shapes that instrumentations give it."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from ops_agents.bounded import MAX_VALUES, PastLimit, checked_json, with_whole_characters
from ops_agents.replies.fields import field, list_at, text_at
from ops_agents.replies.reply import Call

MAX_PARTS = 500  # Of a message, and messages of a reply.
_HIDING = ("__REDACTED__", "<elided>", "[REDACTED]", "<redacted>")
_CALLS = ("tool_call", "tool-call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool-result", "tool_result", "function_call_output")
_THOUGHTS = ("reasoning", "thinking", "redacted_thinking")
_TEXTS = ("text", "input_text", "output_text")
_MEDIA = ("blob", "file", "uri", "image", "image_url", "audio", "binary")
_ID = ("tool_call_id", "toolUseId", "toolCallId", "tool_use_id", "call_id", "id")


class Result(NamedTuple):
    """What a tool returned, as the model was told."""

    id: str
    value: object  # None: hidden.
    failed: bool = False


class Message(msgspec.Struct):
    role: str = ""
    text: str = ""
    thoughts: list[str] = []
    calls: list[tuple[str, Call]] = []  # With their ids. Arguments of None are hidden.
    results: list[Result] = []
    has_media: bool = False
    activity: str = ""  # A part that is no answer and no call, such as a search by the provider.
    is_hidden: bool = False  # It has a text that is not shown.
    finish: str = ""

    @property
    def shows_content(self) -> bool:
        arguments = (call.args for _, call in self.calls)
        return bool(self.text or any(self.thoughts)) or any(each is not None for each in arguments)


def shown(value: Any) -> Any:
    """None in place of a mark for hidden content."""
    return None if isinstance(value, str) and value in _HIDING else value


def from_json(value: object, kind: Any = Any) -> Any:
    """What an attribute holds as JSON text or as a structure. None if it is hidden, or was cut short."""
    if not isinstance(value, str):
        return value
    with suppress(msgspec.DecodeError, PastLimit, RecursionError):
        data = value.encode()  # Only a long one can take much memory, and the check takes time.
        return msgspec.json.decode(
            checked_json(data) if len(data) > MAX_VALUES else with_whole_characters(data), type=kind
        )
    return None


def read_message(source: object) -> Message:
    if isinstance(source, msgspec.Raw):
        source = from_json(str(source, "utf-8", "replace"))
    message = Message(text_at(source, "role"), finish=text_at(source, "finish_reason"))
    content = field(source, "parts", "contents", "content")
    if message.role == "tool" and (id := text_at(source, *_ID)):
        message.results.append(Result(id, _as_text(content)))
        return message
    for part in content[:MAX_PARTS] if isinstance(content, list) else [] if content is None else [content]:
        _add_part(message, part)
    for call in list_at(source, "tool_calls")[:MAX_PARTS]:
        _add_call(message, call)
    if text_at(source, "refusal"):
        message.finish = "refusal"
    return message


def joined(messages: Iterable[Message]) -> Message:
    """One reply may come as several messages, such as its reasoning, its text and each of its calls."""
    whole = Message("assistant")
    for each in messages:
        whole.text += each.text
        whole.thoughts += each.thoughts
        whole.calls += each.calls
        whole.has_media |= each.has_media
        whole.is_hidden |= each.is_hidden
        whole.activity, whole.finish = each.activity or whole.activity, each.finish or whole.finish
    return whole


def _add_part(message: Message, part: object) -> None:
    kind = text_at(part, "type")
    if isinstance(part, str):
        _add_text(message, part)
    elif kind in _CALLS or field(part, "toolUse"):
        _add_call(message, field(part, "toolUse") or part)
    elif kind in _RESULTS or field(part, "toolResult"):
        part = field(part, "toolResult") or part
        failed = field(part, "status") == "error" or field(part, "is_error") is True
        value = field(part, "response", "result", "output", "content")
        message.results.append(Result(text_at(part, *_ID), _as_text(value), failed))
    elif kind in _THOUGHTS or field(part, "reasoningContent"):
        message.thoughts.append(shown(text_at(part, "content", "text", "thinking")) or "")
    elif kind in _TEXTS or (not kind and field(part, "text") is not None):
        _add_text(message, field(part, "content", "text"))
    elif kind == "refusal":
        message.finish = kind
    elif kind in _MEDIA or field(part, "image"):
        message.has_media = True
    else:
        message.activity = f"a part of the type {kind[:40]}" if kind else "a part of no known type"


def _add_text(message: Message, text: object) -> None:
    if isinstance(text := shown(text), str):
        message.text += text
    else:
        message.is_hidden = True


def _add_call(message: Message, call: object) -> None:
    named = field(call, "function") or call
    arguments = _as_text(field(named, "arguments", "input", "args"))
    message.calls.append((text_at(call, *_ID), Call(text_at(named, "name", "toolName"), arguments)))


def _as_text(value: object) -> str | None:
    """A structure may take thirty times the memory of its text."""
    value = shown(value)
    return (
        value
        if value is None or isinstance(value, str)
        else msgspec.json.encode(value, order="deterministic").decode()
    )
