"""LangGraph: `create_agent(..., middleware=[Watch(leg)])`, or `watch.invoke(model, messages)` in a node."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from ops_agents.adapters._steering import Steering
from ops_agents.extras import needs_extra
from ops_agents.legs.leg import Leg
from ops_agents.replies.reply import Call, Ending, Reply, judged
from ops_agents.replies.shapes import count_at, field, text_at, tokens_including_cache
from ops_bus.events.turns import Usage

with needs_extra("langgraph"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langchain_core.runnables import Runnable

__all__ = ["Watch"]

_ENDINGS = {  # LangChain passes on each provider's own word.
    **dict.fromkeys(("length", "max_tokens", "incomplete", "model_context_window_exceeded"), Ending.CUT_OFF),
    **dict.fromkeys(("content_filter", "refusal", "safety", "prohibited_content"), Ending.REFUSED),
    "pause_turn": Ending.PAUSED,
}
_MEDIA = {"image", "audio", "video", "file"}


class Watch(AgentMiddleware[Any, Any, Any]):
    """Reports to `leg` and follows its decisions. The graph may raise Halted."""

    def __init__(self, leg: Leg) -> None:
        self._leg = leg
        self._steering: Steering[Any] = Steering(leg, HumanMessage)
        self._awaited: dict[str | None, Call] = {}  # Tool calls by id, until their results show.

    def invoke(self, model: Runnable[Any, AIMessage], messages: Sequence[Any]) -> list[Any]:
        """For a node of your own graph: the messages to add to its state. The last is the model's."""
        return self._ask(messages, lambda sent: ModelResponse([model.invoke(sent)])).result

    async def ainvoke(self, model: Runnable[Any, AIMessage], messages: Sequence[Any]) -> list[Any]:
        async def call(sent: list[Any]) -> ModelResponse[Any]:
            return ModelResponse([await model.ainvoke(sent)])

        return (await self._aask(messages, call)).result

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return self._ask(request.messages, lambda sent: handler(request.override(messages=sent)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await self._aask(request.messages, lambda sent: handler(request.override(messages=sent)))

    def after_agent(self, state: Any, runtime: Any) -> None:
        self._report_results(state["messages"])
        if not self._awaited:
            self._steering.finished()

    def _ask(
        self, messages: Sequence[Any], call: Callable[[list[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        history = list(messages)
        while self._asks_again(history, response := call(self._prepared(history))):
            pass
        return ModelResponse(history[len(messages) :], response.structured_response)

    async def _aask(
        self, messages: Sequence[Any], call: Callable[[list[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        history = list(messages)
        while self._asks_again(history, response := await call(self._prepared(history))):
            pass
        return ModelResponse(history[len(messages) :], response.structured_response)

    def _prepared(self, history: list[Any]) -> list[Any]:
        self._report_results(history)
        history += self._steering.before_model(history)
        return list(history)

    def _asks_again(self, history: list[Any], response: ModelResponse[Any]) -> bool:
        """Judge the reply, and add to `history` what a provider would take back of it."""
        message = next(each for each in response.result if isinstance(each, AIMessage))
        reply = _read(message, response.structured_response)
        again = self._steering.after_model(reply, history)
        if reply.calls:
            self._awaited |= {call["id"]: Call(call["name"], call["args"]) for call in message.tool_calls}
        if reply.kind == "truncated":
            history.append(AIMessage(reply.text))
        elif reply.kind != "empty":
            history += response.result
        return again

    def _report_results(self, messages: Sequence[Any]) -> None:
        for message in messages if self._awaited else ():
            if isinstance(message, ToolMessage) and (call := self._awaited.pop(message.tool_call_id, None)):
                result = RuntimeError(message.text) if message.status == "error" else message.content
                self._leg.tool(call.name, call.args, result)


def _read(message: AIMessage, structured: object) -> Reply:
    """Structured output may come as a tool call, and is an answer."""
    blocks, about = message.content_blocks, message.response_metadata
    why = text_at(about, "stop_reason", "finish_reason", "done_reason", "status").lower()
    return judged(
        _ENDINGS.get(why, Ending.WHOLE),
        why,
        text=str(message.text if structured is None else structured),
        thoughts=[text_at(block, "reasoning") for block in blocks if block["type"] == "reasoning"],
        calls=[Call(call["name"], call["args"]) for call in message.tool_calls if structured is None],
        media=any(block["type"] in _MEDIA for block in blocks),
        usage=_usage(message),
    )


def _usage(message: AIMessage) -> Usage | None:
    if not (used := message.usage_metadata):
        return None
    cache = field(used, "input_token_details")
    tokens = tokens_including_cache(
        used["input_tokens"],
        used["output_tokens"],
        count_at(cache, "cache_read"),
        count_at(cache, "cache_creation"),
    )
    model = text_at(message.response_metadata, "model_name", "model")
    return Usage(tokens=tokens, model=model, message=message.id or "")
