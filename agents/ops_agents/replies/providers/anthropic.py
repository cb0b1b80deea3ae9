"""Reads a response of Anthropic's Messages API."""

from typing import Any

from ops_agents.replies.empty_replies import is_blank
from ops_agents.replies.fields import as_dict, count_at, field, list_at, text_at
from ops_agents.replies.reply import Call, Finish, Reply, finish_of, judged
from ops_agents.replies.usage import reported_cost
from ops_bus.events.turns import MAX_SHARES, Share, Tokens, Usage

_APART = ("compaction", "advisor_message")
_THOUGHTS = ("thinking", "redacted_thinking")


def recognises(reply: object) -> bool:
    return isinstance(field(reply, "content"), list | tuple) or bool(field(reply, "stop_reason"))


def read(message: object) -> Reply:
    stop = text_at(message, "stop_reason")
    finish, detail = Finish.ERROR, "the reply ended without a stop reason"
    if stop:
        finish = finish_of(stop)[0]
        detail = text_at(field(message, "stop_details"), "explanation", "category") or stop
    blocks = [as_dict(block) for block in list_at(message, "content")]
    kinds = [text_at(block, "type") for block in blocks]
    reply = judged(
        finish,
        detail,
        text="".join(text_at(block, "text") for block in blocks),
        thoughts=[text_at(block, "thinking") for block in blocks if block.get("type") in _THOUGHTS],
        calls=[Call(text_at(b, "name"), b.get("input")) for b in blocks if b.get("type") == "tool_use"],
        activity=next((kind for kind in kinds if kind not in ("text", *_THOUGHTS)), ""),
        usage=usage_of(message),
    )
    answered = {text_at(block, "tool_use_id") for block in blocks}
    kept = [block for block in blocks if _is_whole(block, finish, answered)]
    return reply.with_history([{"role": "assistant", "content": kept}] if kept else [])


def _is_whole(block: dict[str, Any], finish: Finish, answered: set[str]) -> bool:
    kind = text_at(block, "type")
    if kind == "text":
        return not is_blank(text_at(block, "text"))
    if finish is not Finish.CUT_OFF:
        return True
    if kind == "thinking":
        return bool(block.get("signature"))
    return not kind.endswith("tool_use") or text_at(block, "id") in answered - {""}


def usage_of(message: object) -> Usage | None:
    if (usage := field(message, "usage")) is None:
        return None
    # The top-level counts leave out what compaction and an advisor used.
    apart = [part for part in list_at(usage, "iterations") if field(part, "type") in _APART]
    advice = [_share([part], text_at(part, "model")) for part in apart if field(part, "type") != "compaction"]
    whole = _share([usage, *apart], text_at(message, "model"))
    return Usage(
        tokens=whole.tokens,
        model=whole.model,
        message=text_at(message, "id"),
        cost_usd=reported_cost(usage),
        cache_write_1h=whole.cache_write_1h,
        shares=tuple(advice[:MAX_SHARES]),
    )


def _share(parts: list[object], model: str) -> Share:
    tokens = Tokens(
        input=sum(count_at(part, "input_tokens") for part in parts),
        output=sum(count_at(part, "output_tokens") for part in parts),
        cache_read=sum(count_at(part, "cache_read_input_tokens") for part in parts),
        cache_write=sum(count_at(part, "cache_creation_input_tokens") for part in parts),
    )
    for_an_hour = sum(count_at(field(part, "cache_creation"), "ephemeral_1h_input_tokens") for part in parts)
    return Share(tokens=tokens, model=model, cache_write_1h=for_an_hour)
