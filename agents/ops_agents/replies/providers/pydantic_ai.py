"""Reads pydantic-ai's ModelResponse."""

from typing import Any

from ops_agents.replies.fields import count_at, field, list_at, text_at
from ops_agents.replies.providers.responses import unless_commentary
from ops_agents.replies.reply import Call, Finish, Reply, finish_of, judged
from ops_agents.replies.usage import dollars, model_name, tokens_including_cache
from ops_bus.events.turns import Share, Tokens, Usage


def read(response: Any, parameters: object) -> Reply:
    """`parameters` are those of the request. A call of one of their output tools is an answer."""
    outputs = {tool.name for tool in list_at(parameters, "output_tools")}
    calls, texts = response.tool_calls, [part for part in response.parts if part.part_kind == "text"]
    data = [call.args_as_json_str() for call in calls if call.tool_name in outputs]
    phases = [] if data else [text_at(part.provider_details, "phase") for part in texts]
    return judged(
        *unless_commentary(phases, *_finish(response)),
        text="\n".join([*(part.content for part in texts), *data]),
        thoughts=[response.thinking] if response.thinking else [],
        calls=[Call(call.tool_name, call.args) for call in calls if call.tool_name not in outputs],
        media=bool(data or response.files),
        usage=_usage(response, parameters),
    )


def _finish(response: Any) -> tuple[Finish, str]:
    if refusal := text_at(response.provider_details, "refusal"):
        return Finish.REFUSED, refusal
    # A word that pydantic-ai does not know is only in the details.
    words = response.finish_reason or "", text_at(response.provider_details, "finish_reason")
    finish, detail = finish_of(*words) if any(words) else (Finish.WHOLE, "")
    if response.state == "complete" or finish not in (Finish.WHOLE, Finish.UNKNOWN):
        return finish, detail
    return Finish.PAUSED if response.state == "suspended" else Finish.ERROR, f"the reply is {response.state}"


def _usage(response: Any, parameters: object) -> Usage:
    used, details = response.usage, response.usage.details
    # An advisor's tokens are in neither the counts nor the cost.
    advice = Tokens(
        input=count_at(details, "advisor_input_tokens"),
        output=count_at(details, "advisor_output_tokens"),
        cache_read=count_at(details, "advisor_cache_read_input_tokens"),
        cache_write=count_at(details, "advisor_cache_creation_input_tokens"),
    )
    tools = list_at(parameters, "native_tools")
    advisors = (tool.model for tool in tools if field(tool, "kind") == "advisor")
    shares = (Share(tokens=advice, model=next(advisors, "")),) if advice != Tokens() else ()
    tokens = tokens_including_cache(
        used.input_tokens + advice.input + advice.cache_read + advice.cache_write,
        used.output_tokens + advice.output,
        used.cache_read_tokens + advice.cache_read,
        used.cache_write_tokens + advice.cache_write,
    )
    return Usage(
        tokens=tokens,
        model=model_name(response.model_name or "", response.provider_name or ""),
        message=response.provider_response_id or "",
        cost_usd=None if shares else dollars(used.cost),
        cache_write_1h=count_at(details, "ephemeral_1h_input_tokens")
        + count_at(details, "compaction_ephemeral_1h_input_tokens"),
        shares=shares,
    )
