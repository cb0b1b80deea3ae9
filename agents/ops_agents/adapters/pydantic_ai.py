"""pydantic-ai: `agent.run(prompt, capabilities=[Watch(leg)])`."""

from typing import Any

from ops_agents.adapters import needs_extra
from ops_agents.adapters.turns import TurnController
from ops_agents.legs.leg import Leg
from ops_agents.replies.providers import pydantic_ai

with needs_extra("pydantic-ai"):
    from pydantic_ai import CallToolsNode, DeferredToolRequests, ModelRequestNode, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import ApprovalRequired, CallDeferred
    from pydantic_ai.messages import ModelRequest, ModelResponse, ToolCallPart, UserPromptPart
    from pydantic_ai.models import ModelRequestContext

__all__ = ["Watch"]


class Watch(AbstractCapability[Any]):
    """A capability that reports to `leg` and follows its decisions. The run may raise Halted."""

    def __init__(self, leg: Leg) -> None:
        self._leg = leg
        self._turns: TurnController[Any] = TurnController(leg, _as_user)
        self._asks_again = False

    async def for_run(self, ctx: RunContext[Any]) -> "Watch":
        return Watch(self._leg)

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


def _as_user(text: str) -> ModelRequest:
    return ModelRequest(parts=[UserPromptPart(text)])
