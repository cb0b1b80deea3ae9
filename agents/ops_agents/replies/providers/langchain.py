"""Reads LangChain's AIMessage. Each integration puts its provider's own words in `response_metadata`."""

import re
from typing import Any

from msgspec.structs import replace

from ops_agents.replies.empty_replies import is_blank
from ops_agents.replies.fields import as_dict, count_at, field, list_at, text_at
from ops_agents.replies.providers import anthropic
from ops_agents.replies.providers.responses import unless_commentary
from ops_agents.replies.reply import Call, Finish, Reply, finish_of, judged
from ops_agents.replies.usage import model_name, reported_cost, tokens_including_cache, whole_output
from ops_bus.events.turns import Usage

_FINISH = (
    *("stop_reason", "finish_reason", "done_reason", "stopReason", "finishReason"),
    *("normalized_finish_reason", "status"),
)
_MEDIA = {"image", "audio", "video", "file"}
_REPEATED = re.compile(r"^(.+?)\1+$")  # Merging a stream's chunks can give "stopstop".


def read(message: Any, structured: object = None) -> Reply:
    """`structured` is the output that was parsed from it. That is an answer, though it came as a call."""
    blocks = message.content_blocks
    text = str(message.text if structured is None else structured)
    calls = list_at(message, "tool_calls") if structured is None else []
    finish, detail = _finish(message, blocks)
    if finish is Finish.WHOLE and not calls and (invalid := list_at(message, "invalid_tool_calls")):
        # Its arguments are no JSON, mostly because they break off.
        finish, detail = Finish.UNKNOWN, "a tool call that could not be parsed"
        if is_blank(text):
            finish, calls = Finish.CUT_OFF, invalid
    return judged(
        finish,
        detail,
        text=text,
        thoughts=[text_at(block, "reasoning") for block in blocks if field(block, "type") == "reasoning"],
        calls=[Call(text_at(call, "name"), field(call, "args")) for call in calls],
        media=structured is not None or any(field(block, "type") in _MEDIA for block in blocks),
        usage=_usage(message),
    )


def _finish(message: object, blocks: list[object]) -> tuple[Finish, str]:
    about = as_dict(field(message, "response_metadata"))
    # Content that LangChain has no standard block for is wrapped.
    unwrapped = (field(block, "value") or block for block in blocks)
    for holder in (field(message, "additional_kwargs"), *unwrapped):
        if refusal := text_at(holder, "refusal"):
            return Finish.REFUSED, refusal
    if field(about, "finish_state") == "suspended":
        return Finish.PAUSED, text_at(about, *_FINISH)
    words = [_REPEATED.sub(r"\1", str(field(about, key))) for key in _FINISH if about.get(key)]
    if "in_progress" in words or (not words and _was_due_a_reason(message)):
        return Finish.ERROR, "the reply ended without a finish reason"
    finish, detail = finish_of(*words or ["stop"], text_at(about.get("incomplete_details"), "reason"))
    texts = (block for block in blocks if field(block, "type") == "text")
    phases = [text_at(block, "phase") or text_at(field(block, "extras"), "phase") for block in texts]
    return unless_commentary(phases, finish, detail)


def _was_due_a_reason(message: object) -> bool:
    """Whether a provider's stream made it. A model of the user's own need not say why it stopped."""
    about = field(message, "response_metadata") or {}
    if "token_usage" in about or about.get("finish_state"):  # A whole body arrived, or a last chunk.
        return False
    is_chunk = field(message, "type") == "AIMessageChunk"
    return is_chunk or not about.keys().isdisjoint({"model_provider", *_FINISH})


def _usage(message: object) -> Usage | None:
    about, id = field(message, "response_metadata"), text_at(message, "id")
    model = model_name(text_at(about, "model_name", "model"), text_at(about, "model_provider"))
    # LangChain's own counts leave out Anthropic's compaction and advisor.
    if list_at(field(about, "usage"), "iterations") and (raw := anthropic.usage_of(about)):
        return replace(raw, model=model, message=id)
    if not (used := field(message, "usage_metadata")):
        return None
    details = as_dict(field(used, "input_token_details"))
    for_an_hour = count_at(details, "ephemeral_1h_input_tokens")
    # A service tier puts its name in front, as in flex_cache_read.
    read, written = (
        sum(count_at(details, key) for key in details if key.endswith(sort))
        for sort in ("cache_read", "cache_creation")
    )
    written = max(written, for_an_hour + count_at(details, "ephemeral_5m_input_tokens"))
    output = whole_output(used, read + written)
    return Usage(
        tokens=tokens_including_cache(count_at(used, "input_tokens"), output, read, written),
        model=model,
        message=id,
        cost_usd=reported_cost(field(about, "token_usage") or about),
        cache_write_1h=for_an_hour,
    )
