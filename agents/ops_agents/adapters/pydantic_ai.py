"""pydantic-ai: `agent.run(prompt, capabilities=[Watch(leg)])`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from typing import Any

from ops_agents.adapters import needs_extra
from ops_agents.adapters.turns import TurnController, report_usage
from ops_agents.legs.leg import Leg
from ops_agents.replies.providers import pydantic_ai
from ops_agents.replies.usage import dollars, tokens_including_cache
from ops_bus.events.turns import Usage

with needs_extra("pydantic-ai"):
    from pydantic_ai import CallToolsNode, DeferredToolRequests, ModelRequestNode, RunContext, RunUsage
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred
    from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart, UserPromptPart
    from pydantic_ai.models import ModelRequestContext

__all__ = ["Watch"]

_in_tool_of: ContextVar["Watch | None"] = ContextVar("ops_agents.in_tool_of", default=None)


class Watch(AbstractCapability[Any]):
    """A capability that reports to `leg`, as `capabilities=[Watch(leg)]`. The run may raise Halted."""

    def __init__(self, leg: Leg) -> None:
        self._leg = leg
        self._turns: TurnController[Any] = TurnController(leg, _as_user)
        self._asks_again = False
        self._tools_under_way = 0
        self._usage = self._counted = RunUsage()  # The run's own, and how much of it has been reported.

    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        outer = _in_tool_of.get()
        return _Delegate(outer) if outer and outer._leg is self._leg else Watch(self._leg)

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        for message in self._turns.before_model(request_context.messages):
            ctx.enqueue(message)
        return request_context

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        reply = pydantic_ai.read(response, request_context.model_request_parameters)
        self._asks_again = self._turns.after_model(reply, request_context.messages)
        if self._asks_again and response.tool_calls:  # Each call needs its result before the user speaks.
            self._asks_again = False
            ctx.enqueue(*self._turns.take_messages())
        return response

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        # Not ModelRetry: that would use up the retries which the agent has for invalid output.
        if self._asks_again and isinstance(result, CallToolsNode):
            self._asks_again = False
            for request in self._turns.take_messages():
                return ModelRequestNode[Any, Any](request)
        return result

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: Any, args: Any, handler: Any
    ) -> Any:
        try:
            with self._counting_delegates(ctx.usage):
                result = await handler(args)
        except (ApprovalRequired, CallDeferred):
            raise
        except Exception as error:
            self._leg.tool(call.tool_name, call.args, error)
            raise
        self._leg.tool(call.tool_name, call.args, result)
        return result

    async def after_run(self, ctx: RunContext[Any], *, result: Any) -> Any:
        if not isinstance(result.output, DeferredToolRequests):
            self._turns.finished()
        return result

    @contextmanager
    def _counting_delegates(self, usage: RunUsage) -> Iterator[None]:
        """Reports what agents with `usage=ctx.usage` add, once the last of the tools has returned."""
        if not self._tools_under_way:
            self._usage, self._counted = usage, deepcopy(usage)
        self._tools_under_way += 1
        token = _in_tool_of.set(self)
        try:
            yield
        finally:
            _in_tool_of.reset(token)
            self._tools_under_way -= 1
            if not self._tools_under_way:
                added = usage - self._counted
                tokens = tokens_including_cache(
                    added.input_tokens, added.output_tokens, added.cache_read_tokens, added.cache_write_tokens
                )
                report_usage(self._leg, Usage(tokens=tokens, cost_usd=dollars(added.cost)))


class _Delegate(AbstractCapability[Any]):
    """The watch of an agent that runs in another's tool. Its replies are no turns, and it gets no mail."""

    def __init__(self, outer: Watch) -> None:
        self._outer = outer

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        outer = self._outer
        report_usage(outer._leg, pydantic_ai.read(response, request_context.model_request_parameters).usage)
        if ctx.usage is outer._usage:
            outer._counted.incr(response.usage)
        return response


def _as_user(text: str) -> ModelRequest:
    return ModelRequest(parts=[UserPromptPart(text)])
