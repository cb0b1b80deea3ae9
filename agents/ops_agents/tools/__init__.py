"""The tools of `ops-console mcp`, for a hand-written Anthropic or OpenAI loop."""

from typing import Any, Literal

from ops_agents.legs.leg import Leg
from ops_agents.replies.fields import field, text_at
from ops_agents.tools.catalogue import TOOLS, Toolbox

__all__ = ["definitions", "dispatch"]


def definitions(api: Literal["anthropic", "chat", "responses"]) -> list[dict[str, Any]]:
    """The `tools` for a request. `api` is "anthropic" (Messages), or OpenAI's "chat" or "responses"."""
    return [_definition(api, name) for name in TOOLS]


def dispatch(leg: Leg, call: object) -> dict[str, Any] | None:
    """Run and record a tool call (dict or SDK object), and return its result in the same API's shape.

    It takes a `tool_use` block, an entry of `message.tool_calls` or a `function_call` item, and returns None
    if that calls none of these tools. Bad arguments and refusals are results, for the model to read. It
    blocks, so in asyncio use `asyncio.to_thread`.
    """
    named = field(call, "function") or call
    name, arguments = text_at(named, "name"), field(named, "input", "arguments")
    if name not in TOOLS:
        return None
    text, failed = Toolbox(leg._connection, leg._identity, leg._intake, leg.inbox).call(name, arguments)
    leg.tool(name, arguments, ValueError(text) if failed else text)
    if call_id := field(call, "call_id"):
        return {"type": "function_call_output", "call_id": call_id, "output": text}
    if named is not call:
        return {"role": "tool", "tool_call_id": field(call, "id"), "content": text}
    return {"type": "tool_result", "tool_use_id": field(call, "id"), "content": text, "is_error": failed}


def _definition(api: str, name: str) -> dict[str, Any]:
    about = {"name": name, "description": TOOLS[name].description}
    schema = TOOLS[name].schema()
    match api:
        case "anthropic":
            return {**about, "input_schema": schema}
        case "chat":
            return {"type": "function", "function": {**about, "parameters": schema}}
        case "responses":  # Strict, its default, would make every argument a required one.
            return {"type": "function", **about, "parameters": schema, "strict": False}
    raise ValueError(f"api {api!r} is not one of anthropic, chat, responses")
