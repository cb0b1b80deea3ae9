"""Reads a response of OpenAI's Responses API."""

from typing import Any

from ops_agents.replies.empty_replies import is_blank
from ops_agents.replies.fields import as_dict, field, list_at, text_at
from ops_agents.replies.reply import Call, Finish, Reply, finish_of, judged
from ops_agents.replies.usage import usage_of

Item = dict[str, Any]

_ARGUMENTS = ("arguments", "input", "action", "operation")


def recognises(reply: object) -> bool:
    return field(reply, "object") == "response" or isinstance(field(reply, "output"), list | tuple)


def read(response: object) -> Reply:
    items = [as_dict(item) for item in list_at(response, "output")]
    kinds = [text_at(item, "type") for item in items]
    answered = {text_at(item, "call_id") for item in items if text_at(item, "type").endswith("_output")}
    calls = [item for item in items if _is_ours_to_run(item, answered)]
    reply = judged(
        *_finish(response, items),
        text="\n".join(_text(item, "content") for item in _of_type(items, "message")),
        thoughts=[_text(item, "summary") or _text(item, "content") for item in _of_type(items, "reasoning")],
        calls=[Call(text_at(item, "name", "type"), field(item, *_ARGUMENTS)) for item in calls],
        media="image_generation_call" in kinds,
        activity=next((kind for kind in kinds if kind not in ("message", "reasoning")), ""),
        usage=usage_of(response),
    )
    return reply.with_history(_sendable(items, dropped=[] if reply.calls else calls))


def _finish(response: object, items: list[Item]) -> tuple[Finish, str]:
    # Where the items come alone, only their own status tells that the reply was cut off.
    is_cut_off = any(item.get("status") == "incomplete" for item in items[-1:])
    status = text_at(response, "status") or ("incomplete" if is_cut_off else "completed")
    reason = text_at(field(response, "incomplete_details"), "reason")
    finish = finish_of(reason)[0]
    if finish in (Finish.UNKNOWN, Finish.WHOLE):
        finish = finish_of(status)[0]
    if finish is Finish.ERROR:
        return finish, text_at(field(response, "error"), "message") or status
    messages = _of_type(items, "message")
    for part in (part for message in messages for part in list_at(message, "content")):
        if field(part, "type") == "refusal":
            return Finish.REFUSED, text_at(part, "refusal")
    if finish is Finish.WHOLE and _of_type(items, "mcp_approval_request"):
        return Finish.PAUSED, "mcp_approval_request"
    return unless_commentary([text_at(message, "phase") for message in messages], finish, reason or status)


def unless_commentary(phases: list[str], finish: Finish, detail: str) -> tuple[Finish, str]:
    """The finish, unless the `phases` of the reply's texts show that the answer is yet to come."""
    is_commentary = finish is Finish.WHOLE and set(phases) == {"commentary"}
    return (Finish.UNKNOWN, "only commentary") if is_commentary else (finish, detail)


def _is_ours_to_run(item: Item, answered: set[str]) -> bool:
    """The server's own tools have no `call_id`, or come with their output."""
    kind, call_id = text_at(item, "type"), text_at(item, "call_id")
    return kind == "function_call" or (kind.endswith("_call") and bool(call_id) and call_id not in answered)


def _sendable(items: list[Item], dropped: list[Item]) -> list[Item]:
    """The API rejects a reasoning item without the item that followed it."""
    kept: list[Item] = []
    followed = False
    for item in reversed(items):
        if item.get("type") == "message" and is_blank(_text(item, "content")):
            continue
        if item.get("type") != "reasoning":
            followed = item not in dropped
        if followed:
            kept.append(item)
    return kept[::-1]


def _of_type(items: list[Item], kind: str) -> list[Item]:
    return [item for item in items if item.get("type") == kind]


def _text(item: Item, parts: str) -> str:
    return text_at(item, parts) or "".join(text_at(part, "text") for part in list_at(item, parts))
