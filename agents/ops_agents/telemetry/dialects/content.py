"""Finds a model call's reply, and what matters of its input, wherever its instrumentation has put them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple, TypeVar
from zlib import crc32

import msgspec

from ops_agents.replies.fields import field, list_at, text_at
from ops_agents.replies.reply import Call
from ops_agents.telemetry.dialects.messages import MAX_PARTS, Message, Result, from_json, joined, read_message
from ops_agents.telemetry.otlp.records import Attributes, RawEvent

T = TypeVar("T")

_OPENING = 8  # Messages, which set the task.
_LATEST = 200  # Messages since the model's last reply.
_MODEL = ("assistant", "model")
_WRAPPERS = ("message", "message_content", "tool_call")  # Words in flattened keys that add no meaning.
_LONGEST_KEY = 200
_DETAILS = "gen_ai.client.inference.operation.details"
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_CHOICE = "gen_ai.choice"
CONTENT_EVENTS = (*_ROLES, _CHOICE, _DETAILS)


class History(NamedTuple):
    """What is kept of a call's input, which repeats the whole conversation."""

    task: int  # A fingerprint of the prompt that began it; 0 if that is hidden.
    is_new: bool  # The model has not replied yet.
    results: tuple[Call, ...]  # Of the calls in its last reply.


class Content(NamedTuple):
    """Each is None if it is not told."""

    reply: Message | None = None
    history: History | None = None

    def __or__(self, other: "Content") -> "Content":
        """The more telling of each part."""
        reply = max(self.reply, other.reply, key=lambda each: (bool(each and each.shows_content), bool(each)))
        history = max(self.history, other.history, key=lambda each: (bool(each and each.task), bool(each)))
        return Content(reply, history)


def content_in_attributes(attributes: Attributes) -> Content:
    """As JSON in one attribute, or flattened into one attribute for each field of each message."""
    if "gen_ai.output.messages" in attributes or "gen_ai.input.messages" in attributes:
        replies = from_json(attributes.get("gen_ai.output.messages"))
        instructions = text_at(attributes, "gen_ai.system_instructions") + text_at(
            attributes, "gen_ai.agent.name"
        )
        inputs = from_json(attributes.get("gen_ai.input.messages"), list[msgspec.Raw])
        return Content(
            joined(map(read_message, replies[:MAX_PARTS])) if isinstance(replies, list) else None,
            history_of(inputs, read_message, instructions) if isinstance(inputs, list) else None,
        )
    replies = _flattened(attributes, ("llm.output_messages.", "gen_ai.completion."))
    inputs = _flattened(attributes, ("llm.input_messages.", "gen_ai.prompt."))
    return Content(joined(map(_read_flat, replies)) if replies else None, history_of(inputs, _read_flat))


def content_in_events(events: Iterable[RawEvent]) -> Content:
    """A span's own events, or the log records that bear its id."""
    content, inputs = Content(), []
    for event in events:
        if event.name in _ROLES:
            inputs.append(event)
        elif event.name == _CHOICE:
            content |= Content(reply=_read_event(event))
        elif event.name == _DETAILS:
            content |= content_in_attributes(event.fields)
    return content | Content(history=history_of(inputs, _read_event))


def has_choice(events: Iterable[RawEvent]) -> bool:
    return any(event.name == _CHOICE for event in events)


def without_middle(events: list[RawEvent]) -> list[RawEvent]:
    """Those of one call that `content_in_events` would read."""
    replies = [place for place, event in enumerate(events) if _ROLES.get(event.name) == "assistant"]
    return events[: replies[0]] + events[replies[-1] :] if replies else events


def history_of(messages: Sequence[T], read: Callable[[T], Message], instructions: str = "") -> History | None:
    """It reads only the first and the last messages."""
    if not messages:
        return None
    asked: list[tuple[str, Call]] = []
    results: list[Result] = []
    is_new = True
    for message in map(read, islice(reversed(messages), _LATEST)):
        if message.role in _MODEL:
            asked[:0], is_new = message.calls, False
        elif not is_new:
            break
        results[:0] = message.results
        if not is_new and len(asked) >= len(results):
            break
    by_id = dict(asked)
    if len(by_id) == len(asked) and all(each.id in by_id for each in results):
        calls = [by_id[each.id] for each in results]
    else:  # Some providers give no ids, and answer in order.
        calls = [call for _, call in asked]
    answered = (
        call._replace(result=each.value, failed=each.failed)
        for call, each in zip(calls, results, strict=False)
    )
    return History(_task_of(map(read, islice(messages, _OPENING)), instructions), is_new, tuple(answered))


def _task_of(messages: Iterable[Message], instructions: str) -> int:
    """Two agents may be given one prompt. Their instructions count without digits, which may be the time."""
    opening = list(takewhile(lambda each: each.role not in _MODEL, messages))
    prompt = "".join(each.text for each in opening if each.role == "user")
    instructions += "".join(each.text for each in opening if each.role != "user")
    role = crc32(instructions.encode(errors="replace").translate(None, b"0123456789"))
    return crc32(prompt.encode(errors="replace"), role) if prompt else 0


def _read_event(event: RawEvent) -> Message:
    fields = event.fields
    if not isinstance(source := fields.get("message"), dict):
        content = field(fields, "message", "content")
        parts = from_json(content) if "id" not in fields else None  # Strands has its parts as JSON.
        source = fields | {"content": parts if isinstance(parts, list) else content}
    message = read_message(source | {"role": _ROLES.get(event.name, "assistant")})
    message.finish = message.finish or text_at(fields, "finish_reason")
    return message


def _flattened(attributes: Attributes, prefixes: tuple[str, ...]) -> list[Attributes]:
    """For each message, in order, its attributes by the rest of their keys."""
    messages: defaultdict[str, Attributes] = defaultdict(dict)
    for key, value in attributes.items():
        if key.startswith(prefixes) and len(key) < _LONGEST_KEY:
            number, _, rest = key.split(".", 2)[2].partition(".")
            messages[number][rest] = value
    return [messages[number] for number in sorted(filter(str.isdecimal, messages), key=int)]


def _read_flat(flat: Attributes) -> Message:
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *path, last = [word for word in key.split(".") if word not in _WRAPPERS] or [""]
        branch = tree
        for word in path:
            if not isinstance(branch.get(word), dict):
                branch[word] = {}
            branch = branch[word]
        branch[last] = value
    for name in ("contents", "tool_calls"):
        if isinstance(tree.get(name), dict):
            tree[name] = list(tree[name].values())
    parts = list_at(tree, "contents")
    if parts and "content" in tree and all(field(part, "type") != "text" for part in parts):
        parts.append(tree["content"])  # Only its reasoning or its pictures were listed.
        tree["contents"] = parts
    return read_message(tree)
