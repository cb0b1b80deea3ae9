"""Reads a response of Gemini's generateContent: camel case on the wire, snake case in its SDK."""

from typing import Any

from ops_agents.replies.empty_replies import is_blank
from ops_agents.replies.fields import as_dict, count_at, field, list_at, text_at
from ops_agents.replies.reply import Call, Finish, Reply, finish_of, judged
from ops_agents.replies.usage import tokens_including_cache
from ops_bus.events.turns import Usage

_CALL = ("functionCall", "function_call")
_FEEDBACK = ("promptFeedback", "prompt_feedback")
_USAGE = ("usageMetadata", "usage_metadata")
_PROMPT = ("promptTokenCount", "prompt_token_count")
_WORDS = frozenset({"text", "thought", "thoughtSignature", "thought_signature"})


def recognises(reply: object) -> bool:
    return field(reply, "candidates", *_FEEDBACK) is not None or bool(field(field(reply, *_USAGE), *_PROMPT))


def read(response: object) -> Reply:
    candidate = next(iter(list_at(response, "candidates")), None)
    blocked = text_at(field(response, *_FEEDBACK), "blockReason", "block_reason")
    if candidate is None and blocked:
        return Reply("refused", blocked, usage=_usage(response))
    word = text_at(candidate, "finishReason", "finish_reason")
    parts = [as_dict(part) for part in list_at(field(candidate, "content"), "parts")]
    calls = filter(None, (field(part, *_CALL) for part in parts))
    reply = judged(
        finish_of(word)[0] if word else Finish.ERROR,
        word or "the reply ended without a finish reason",
        text="".join(text_at(part, "text") for part in parts if not part.get("thought")),
        thoughts=[text_at(part, "text") for part in parts if part.get("thought")],
        calls=[Call(text_at(call, "name"), field(call, "args")) for call in calls],
        media=any(field(part, "inlineData", "inline_data") for part in parts),
        activity=next((name for part in parts for name in part if name not in _WORDS), ""),
        usage=_usage(response),
    )
    kept = [part for part in parts if _is_whole(part, reply)]
    return reply.with_history([{"role": "model", "parts": kept}] if kept else [])


def _is_whole(part: dict[str, Any], reply: Reply) -> bool:
    if field(part, *_CALL):
        return bool(reply.calls)
    return not is_blank(text_at(part, "text")) or bool(part.keys() - {"text", "thought"})


def _usage(response: object) -> Usage | None:
    if (usage := field(response, *_USAGE)) is None:
        return None
    tokens = tokens_including_cache(
        count_at(usage, *_PROMPT) + count_at(usage, "toolUsePromptTokenCount", "tool_use_prompt_token_count"),
        count_at(usage, "candidatesTokenCount", "candidates_token_count")
        + count_at(usage, "thoughtsTokenCount", "thoughts_token_count"),
        count_at(usage, "cachedContentTokenCount", "cached_content_token_count"),
    )
    model = text_at(response, "modelVersion", "model_version")
    return Usage(tokens=tokens, model=model, message=text_at(response, "responseId", "response_id"))
