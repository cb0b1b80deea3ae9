"""The OpenAI Agents SDK: `await run(leg, agent, input)` in place of `await Runner.run(agent, input)`."""

import dataclasses
import inspect
from typing import Any

from ops_agents.adapters._steering import Steering
from ops_agents.extras import needs_extra
from ops_agents.legs.leg import Leg
from ops_agents.replies import classify

with needs_extra("openai-agents"):
    from agents import Agent, ModelResponse, RunConfig, RunHooks, Runner, RunResult, Tool, TResponseInputItem
    from agents.models import get_default_model
    from agents.run_config import CallModelData, ModelInputData

__all__ = ["run"]

_SERVER_HISTORY = ("conversation_id", "previous_response_id", "auto_previous_response_id")
_UNWATCHED_HOOKS = ("on_agent_start", "on_agent_end", "on_handoff", "on_llm_start", "on_tool_start")


async def run(leg: Leg, agent: Agent[Any], input: Any, **options: Any) -> RunResult:
    """`Runner.run` under watch, with the same options. Raises Halted."""
    steering = Steering(leg, _as_user)
    while True:
        watch = _Watch(leg, steering, options)
        result = await Runner.run(agent, input, **options | watch.options())
        if result.interruptions:
            return result
        if not watch.asks_again:
            steering.finished()
            return result
        # No hook can refuse a final output, so a nudge is another run.
        kept_elsewhere = watch.server_keeps_history or options.get("session") is not None
        agent, input = (
            result.last_agent,
            [*([] if kept_elsewhere else watch.history), *steering.take_messages()],
        )
        if watch.server_keeps_history and not options.get("conversation_id"):
            options["previous_response_id"] = result.last_response_id


class _Watch(RunHooks[Any]):
    """The hooks and the input filter of one `Runner.run`, around the caller's own."""

    def __init__(self, leg: Leg, steering: Steering[TResponseInputItem], options: dict[str, Any]) -> None:
        config = options.get("run_config") or {}
        self.server_keeps_history = any(options.get(name) for name in _SERVER_HISTORY)
        self.history: list[TResponseInputItem] = []
        self.asks_again = False
        self._leg = leg
        self._steering = steering
        self._config = RunConfig(**config) if isinstance(config, dict) else config
        self._hooks: RunHooks[Any] = options.get("hooks") or RunHooks()
        self._added: list[tuple[int, TResponseInputItem]] = []
        for name in _UNWATCHED_HOOKS:
            setattr(self, name, getattr(self._hooks, name))

    def options(self) -> dict[str, Any]:
        config = dataclasses.replace(self._config, call_model_input_filter=self._filter)
        return {"hooks": self, "run_config": config}

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        await self._hooks.on_llm_end(context, agent, response)
        model = self._model_name(agent)
        reply = classify(
            {"id": response.response_id, "model": model, "output": response.output, "usage": response.usage}
        )
        self.asks_again = self._steering.after_model(reply, self.history)
        if self.asks_again and reply.kind != "empty":
            self.history += response.to_input_items()

    async def on_tool_end(self, context: Any, agent: Agent[Any], tool: Tool, result: object) -> None:
        self._leg.tool(tool.name, getattr(context, "tool_arguments", None), result)
        await self._hooks.on_tool_end(context, agent, tool, result)

    async def _filter(self, data: CallModelData[Any]) -> ModelInputData:
        data.model_data.input = self._with_messages(data.model_data.input)
        if not (theirs := self._config.call_model_input_filter):
            return data.model_data
        filtered = theirs(data)
        return await filtered if inspect.isawaitable(filtered) else filtered

    def _with_messages(self, items: list[TResponseInputItem]) -> list[TResponseInputItem]:
        """The SDK forgets what a filter adds, so each message goes back to its place in every call."""
        self.history = list(items)
        for place, message in self._added:
            self.history.insert(place, message)
        for message in self._steering.before_model(self.history):
            if not self.server_keeps_history:
                self._added.append((len(self.history), message))
            self.history.append(message)
        return list(self.history)

    def _model_name(self, agent: Agent[Any]) -> str:
        model = self._config.model or agent.model or get_default_model()
        return model.rpartition("/")[2] if isinstance(model, str) else str(getattr(model, "model", ""))


def _as_user(text: str) -> TResponseInputItem:
    return {"role": "user", "content": text}
