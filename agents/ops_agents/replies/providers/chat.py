"""Reads a response of OpenAI's Chat Completions, or of a server that copies its shape."""

from ops_agents.replies.fields import as_dict, error_in, field, list_at, text_at
from ops_agents.replies.reply import NO_REPLY, Call, Finish, Reply, finish_of, judged
from ops_agents.replies.usage import usage_of
from ops_bus.events.turns import Usage

_REASONING = ("reasoning_content", "reasoning", "thinking")
# Servers that reason want their reasoning back together with the calls that it led to.
_KEPT_WITH_CALLS = ("tool_calls", "function_call", "reasoning_details", *_REASONING)


def recognises(reply: object) -> bool:
    return field(reply, "choices") is not None or _is_bare_message(reply)


def _is_bare_message(reply: object) -> bool:
    return field(reply, "role") == "assistant" and not isinstance(field(reply, "content"), list | tuple)


def read(completion: object) -> Reply:
    usage = usage_of(completion)
    choice = completion if _is_bare_message(completion) else next(iter(list_at(completion, "choices")), None)
    if error := error_in(completion) or error_in(choice):
        return Reply("error", error, usage=usage)
    if choice is None:
        is_chunk = field(completion, "object") == "chat.completion.chunk"  # The last has only the usage.
        return Reply("paused", NO_REPLY, usage=usage) if is_chunk else judged(usage=usage)
    if (message := choice if choice is completion else field(choice, "message")) is None:
        return Reply("error", "a part of a stream, not a whole reply", usage=usage)
    if refusal := text_at(message, "refusal"):
        return Reply("refused", refusal, usage=usage)
    # Some servers give no reason. A gateway may say "stop" for any, and put the provider's beside it.
    word, native = str(field(choice, "finish_reason") or ""), text_at(choice, "native_finish_reason")
    return read_message(message, *finish_of(word or native or "stop", native), usage)


def read_message(message: object, finish: Finish, detail: str, usage: Usage | None) -> Reply:
    fields = as_dict(message)
    parts = list_at(fields, "content")
    text = text_at(fields, "content") or "".join(text_at(part, "text") for part in parts)
    calls = list_at(fields, "tool_calls") or list(filter(None, [fields.get("function_call")]))
    blocks = [as_dict(block) for block in list_at(fields, "thinking_blocks")]  # LiteLLM's, for Claude.
    thought = text_at(fields, *_REASONING)
    reply = judged(
        finish,
        detail,
        text=text,
        thoughts=[thought] if thought else [text_at(block, "thinking") for block in blocks],
        calls=[_call(call) for call in calls],
        media=bool(fields.get("audio") or fields.get("images")),
        usage=usage,
    )
    kept = {name: fields[name] for name in _KEPT_WITH_CALLS if reply.calls and fields.get(name)}
    if signed := [block for block in blocks if field(block, "signature", "data")]:
        kept["thinking_blocks"] = signed
    if audio := fields.get("audio"):
        kept["audio"] = {"id": field(audio, "id")}
    said = reply.text or None
    is_sendable = said or reply.calls or audio
    return reply.with_history([{"role": "assistant", "content": said, **kept}] if is_sendable else [])


def _call(call: object) -> Call:
    named = field(call, "function", "custom") or call
    return Call(text_at(named, "name"), field(named, "arguments", "input"))
