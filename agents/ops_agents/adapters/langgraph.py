"""LangGraph: `create_agent(..., middleware=[Watch(leg)])`, or `watch.invoke(model, messages)` in a node."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ops_agents.adapters import needs_extra
from ops_agents.adapters.turns import TurnController, report_usage
from ops_agents.legs.leg import Leg
from ops_agents.replies.providers import langchain
from ops_agents.replies.reply import Call

with needs_extra("langgraph"):
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
    from langchain_core.callbacks import BaseCallbackHandler
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langchain_core.outputs import ChatGeneration, LLMResult
    from langchain_core.runnables import Runnable
    from langchain_core.tracers.context import register_configure_hook

__all__ = ["Watch"]

_Request = ModelRequest[Any]
_Response = ModelResponse[Any]


class _SideUsage(BaseCallbackHandler):
    """Reports the tokens of model calls that pass no `Watch`, as those of an agent used as a tool."""

    run_inline = True

    def __init__(self, leg: Leg) -> None:
        self._leg = leg

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        for choices in () if self._leg._is_over else response.generations:
            if choices and isinstance(choices[0], ChatGeneration):  # Each choice bears the usage of all.
                report_usage(self._leg, langchain.read(choices[0].message).usage)


# LangChain gives its value to every model call that is made in the context.
_side_usage: ContextVar[BaseCallbackHandler | None] = ContextVar("ops_agents.side_usage", default=None)
register_configure_hook(_side_usage, inheritable=False)


@contextmanager
def _counted_by(handler: _SideUsage | None) -> Iterator[None]:
    token = _side_usage.set(handler)
    try:
        yield
    finally:
        _side_usage.reset(token)


class Watch(AgentMiddleware[Any, Any, Any]):
    """A middleware for `create_agent` that reports to `leg`, as `Watch(leg)`. The graph may raise Halted."""

    def __init__(self, leg: Leg) -> None:
        self._leg = leg
        self._turns: TurnController[Any] = TurnController(leg, HumanMessage)
        self._awaited: dict[str | None, Call] = {}  # Tool calls by id, until their results show.
        self._side_usage = _SideUsage(leg)
        _side_usage.set(self._side_usage)  # In a graph of the user's own, no hook comes before the tools.

    def invoke(self, model: Runnable[Any, AIMessage], messages: Sequence[Any]) -> list[Any]:
        """For a node of your own graph: the messages to add to its state. The last is the model's."""
        return self._ask(messages, lambda sent: ModelResponse([model.invoke(sent)])).result

    async def ainvoke(self, model: Runnable[Any, AIMessage], messages: Sequence[Any]) -> list[Any]:
        """The same for asyncio."""

        async def call(sent: list[Any]) -> _Response:
            return ModelResponse([await model.ainvoke(sent)])

        return (await self._aask(messages, call)).result

    def wrap_model_call(self, request: _Request, handler: Callable[[_Request], _Response]) -> _Response:
        return self._ask(request.messages, lambda sent: handler(request.override(messages=sent)))

    async def awrap_model_call(
        self, request: _Request, handler: Callable[[_Request], Awaitable[_Response]]
    ) -> _Response:
        return await self._aask(request.messages, lambda sent: handler(request.override(messages=sent)))

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        with _counted_by(self._side_usage):
            return handler(request)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        with _counted_by(self._side_usage):
            return await handler(request)

    def after_agent(self, state: Any, runtime: Any) -> None:
        self._report_results(state["messages"])
        if not self._awaited:
            self._turns.finished()

    def _ask(self, messages: Sequence[Any], call: Callable[[list[Any]], _Response]) -> _Response:
        history = list(messages)
        with _counted_by(None):
            while self._asks_again(history, response := call(self._prepared(history))):
                pass
        return ModelResponse(history[len(messages) :], response.structured_response)

    async def _aask(
        self, messages: Sequence[Any], call: Callable[[list[Any]], Awaitable[_Response]]
    ) -> _Response:
        history = list(messages)
        with _counted_by(None):
            while self._asks_again(history, response := await call(self._prepared(history))):
                pass
        return ModelResponse(history[len(messages) :], response.structured_response)

    def _prepared(self, history: list[Any]) -> list[Any]:
        self._report_results(history)
        history += self._turns.before_model(history)
        return list(history)

    def _asks_again(self, history: list[Any], response: _Response) -> bool:
        """Judge the reply, and add to `history` what a provider would take back of it."""
        message = next(each for each in response.result if isinstance(each, AIMessage))
        reply = langchain.read(message, response.structured_response)
        again = self._turns.after_model(reply, history)
        if reply.calls:
            self._awaited |= {call["id"]: Call(call["name"], call["args"]) for call in message.tool_calls}
        if reply.kind == "truncated" or (reply.kind == "text" and message.invalid_tool_calls):
            history.append(AIMessage(reply.text))  # A call that gets no result would be rejected.
        elif reply.kind != "empty":
            history += response.result
        return again

    def _report_results(self, messages: Sequence[Any]) -> None:
        for message in messages if self._awaited else ():
            if isinstance(message, ToolMessage) and (call := self._awaited.pop(message.tool_call_id, None)):
                result = RuntimeError(message.text) if message.status == "error" else message.content
                self._leg.tool(call.name, call.args, result)
