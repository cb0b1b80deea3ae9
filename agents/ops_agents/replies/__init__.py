"""What a model's reply amounts to, whichever provider sent it. No provider's SDK is imported."""

from collections.abc import Callable, Iterable

from ops_agents.replies import anthropic, chat, gemini, ollama, responses
from ops_agents.replies.reply import Call, Reply, judged
from ops_agents.replies.shapes import field, fields_of, text_at

__all__ = ["Call", "Reply", "classify"]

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
        return _plain(reply or "", tools or ())
    if isinstance(reply, BaseException):
        return Reply("error", f"{type(reply).__name__}: {reply}")
    fields = fields_of(reply)
    for recognises, read in _PROVIDERS:
        if recognises(fields):
            return read(fields)
    if error := field(reply, "error"):
        return Reply("error", text_at(error, "message") or str(error))
    raise TypeError(
        f"this {type(reply).__name__} is not a model's reply: pass text, or the whole response of "
        "Anthropic, OpenAI Chat, OpenAI Responses, Gemini or Ollama"
    )


def _plain(text: str, tools: Iterable[object]) -> Reply:
    reply = judged(text=text, calls=[_call(tool) for tool in tools])
    return reply.with_history([{"role": "assistant", "content": reply.text}] if reply.text else [])


def _call(tool: object) -> Call:
    if isinstance(tool, str):
        return Call(tool)
    if isinstance(tool, tuple | list):
        return Call(*tool)
    named = field(tool, "function") or tool
    return Call(text_at(named, "name"), field(named, "args", "arguments", "input"), field(tool, "result"))
