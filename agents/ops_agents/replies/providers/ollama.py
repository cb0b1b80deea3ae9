"""Reads a response of Ollama's own chat and generate endpoints."""

from ops_agents.replies.fields import count_at, field, text_at
from ops_agents.replies.providers.chat import read_message
from ops_agents.replies.reply import NO_REPLY, Finish, Reply, finish_of
from ops_agents.replies.usage import model_name
from ops_bus.events.turns import Tokens, Usage


def recognises(reply: object) -> bool:
    role = field(field(reply, "message"), "role")
    return role is not None or field(reply, "done", "done_reason") is not None


def read(response: object) -> Reply:
    reason = text_at(response, "done_reason")
    if reason in ("load", "unload"):
        return Reply("paused", NO_REPLY)
    tokens = Tokens(input=count_at(response, "prompt_eval_count"), output=count_at(response, "eval_count"))
    usage = Usage(tokens=tokens, model=model_name(text_at(response, "model"), "ollama"))
    generated = {"content": field(response, "response"), "thinking": field(response, "thinking")}
    message = field(response, "message") or generated
    if not field(response, "done"):
        return read_message(message, Finish.ERROR, "the server broke off, perhaps in a loop", usage)
    return read_message(message, *finish_of(reason or "stop"), usage)
