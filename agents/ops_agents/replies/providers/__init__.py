"""Reads each provider's response into a Reply, without importing its SDK."""

from collections.abc import Callable, Iterable

from ops_agents.replies.fields import error_in, field, fields_of, text_at
from ops_agents.replies.providers import anthropic, chat, gemini, ollama, responses
from ops_agents.replies.reply import Call, Reply, judged

# Anthropic's comes last: its shape is the least particular.
_PROVIDERS: list[tuple[Callable[[object], bool], Callable[[object], Reply]]] = [
    (each.recognises, each.read) for each in (chat, responses, gemini, ollama, anthropic)
]


def classify(reply: object, tools: Iterable[object] | None = None) -> Reply:
    """Judge a provider's response (object or dict), or text with the `tools` that it called.

    Raises TypeError for anything else.
    """
    if isinstance(reply, Reply):
        return reply
    if reply is None or isinstance(reply, str):
        plain = judged(text=reply or "", calls=[_call(tool) for tool in tools or ()])
        return plain.with_history([{"role": "assistant", "content": plain.text}] if plain.text else [])
    if isinstance(reply, BaseException):
        return Reply("error", f"{type(reply).__name__}: {reply}")
    fields = fields_of(reply)
    for recognises, read in _PROVIDERS:
        if recognises(fields) and not _is_part(fields):
            return read(fields)
    if error := error_in(fields):
        return Reply("error", error)
    raise TypeError(
        f"this {type(reply).__name__} is not a model's reply: pass text, or the whole response of "
        "Anthropic, OpenAI Chat, OpenAI Responses, Gemini or Ollama"
    )


def _is_part(reply: object) -> bool:
    """One of a response's `choices` or of its `output`, which would pass for another provider's reply."""
    if field(reply, "message", "delta") is not None:
        return field(reply, "index", "finish_reason") is not None
    return field(reply, "type") in ("message", "reasoning") and field(reply, "status", "summary") is not None


def _call(tool: object) -> Call:
    if isinstance(tool, str):
        return Call(tool)
    if isinstance(tool, tuple | list):
        return Call(*tool)
    named = field(tool, "function") or tool
    return Call(text_at(named, "name"), field(named, "args", "arguments", "input"), field(tool, "result"))
