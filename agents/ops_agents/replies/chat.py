"""OpenAI's Chat Completions, and the servers that copy its shape."""

from ops_agents.replies.reply import NO_REPLY, Call, Ending, Reply, judged
from ops_agents.replies.shapes import as_dict, field, list_at, openai_usage, text_at
from ops_bus.events.turns import Usage

_ENDINGS = {
    **dict.fromkeys(("", "stop", "eos", "end_turn", "tool_calls", "function_call"), Ending.WHOLE),
    "length": Ending.CUT_OFF,
    "content_filter": Ending.REFUSED,
    "error": Ending.ERROR,
}
_REASONING = ("reasoning_content", "reasoning", "thinking")
# Servers that reason want their reasoning back together with the calls that it led to.
_KEPT_WITH_CALLS = ("tool_calls", "function_call", "reasoning_details", *_REASONING)


def recognises(reply: object) -> bool:
    return field(reply, "choices") is not None or _is_bare_message(reply)


def _is_bare_message(reply: object) -> bool:
    return field(reply, "role") == "assistant" and not isinstance(field(reply, "content"), list | tuple)


def read(completion: object) -> Reply:
    usage = openai_usage(completion, "prompt_tokens", "completion_tokens")
    if _is_bare_message(completion):
        return read_message(completion, Ending.WHOLE, "", usage)
    choice = next(iter(list_at(completion, "choices")), None)
    if choice is None:  # A stream's last chunk carries only the usage.
        return Reply("paused", NO_REPLY, usage=usage) if usage else Reply("error", "no choices")
    if (message := field(choice, "message")) is None:
        return Reply("error", "a part of a stream, not a whole reply", usage=usage)
    if refusal := text_at(message, "refusal"):
        return Reply("refused", refusal, usage=usage)
    finish = text_at(choice, "finish_reason")
    return read_message(message, _ENDINGS.get(finish, Ending.UNKNOWN), finish, usage)


def read_message(message: object, ending: Ending, detail: str, usage: Usage | None) -> Reply:
    fields = as_dict(message)
    parts = list_at(fields, "content")
    text = text_at(fields, "content") or "".join(text_at(part, "text") for part in parts)
    calls = list_at(fields, "tool_calls") or list(filter(None, [fields.get("function_call")]))
    reply = judged(
        ending,
        detail,
        text=text,
        thoughts=list(filter(None, [text_at(fields, *_REASONING)])),
        calls=[_call(call) for call in calls],
        media=bool(fields.get("audio") or fields.get("images")),
        usage=usage,
    )
    kept = {name: fields[name] for name in _KEPT_WITH_CALLS if reply.calls and fields.get(name)}
    if audio := fields.get("audio"):
        kept["audio"] = {"id": field(audio, "id")}
    said = reply.text or None
    return reply.with_history([{"role": "assistant", "content": said, **kept}] if said or kept else [])


def _call(call: object) -> Call:
    named = field(call, "function", "custom") or call
    return Call(text_at(named, "name"), field(named, "arguments", "input"))
