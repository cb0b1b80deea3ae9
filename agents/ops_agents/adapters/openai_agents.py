"""The OpenAI Agents SDK: `await run(leg, agent, input)` in place of `await Runner.run(agent, input)`."""

import dataclasses
import inspect
import re
from typing import Any

from ops_agents.adapters import needs_extra
from ops_agents.adapters.turns import TurnController
from ops_agents.legs.leg import Leg
from ops_agents.replies.providers import classify
from ops_agents.replies.reply import Reply

with needs_extra("openai-agents"):
    from agents import Agent, ModelResponse, RunConfig, RunHooks, Runner, RunResult, Tool, TResponseInputItem
    from agents.exceptions import ModelBehaviorError
    from agents.models import get_default_model
    from agents.run_config import CallModelData, ModelInputData

__all__ = ["run"]

_SERVER_HISTORY = ("conversation_id", "previous_response_id", "auto_previous_response_id")
_UNWATCHED_HOOKS = ("on_agent_start", "on_agent_end", "on_handoff", "on_llm_start", "on_tool_start")
# The SDK raises for a reply that did not complete, and tells why only in the error's text.
_CUT_OFF = re.compile(r"status=incomplete|finish_reason='length'")


async def run(leg: Leg, agent: Agent[Any], input: Any, **options: Any) -> RunResult:
    """`Runner.run` under watch, with the same options. Raises Halted."""
    turns = TurnController(leg, _as_user)
    while True:
        watch = _Watch(leg, turns, agent, options)
        try:
            result = await Runner.run(agent, input, **options | watch.options())
        except ModelBehaviorError as error:
            if not watch.recovers_from(error):
                raise
            # Its id is lost, so the server cannot go on from it, except in a conversation.
            kept_elsewhere = options.get("session") is not None or options.get("conversation_id")
        else:
            if result.interruptions:
                return result
            if not watch.asks_again:
                turns.finished()
                return result
            kept_elsewhere = options.get("session") is not None or watch.server_keeps_history
        # No hook can refuse a final output, so a nudge is another run.
        agent, input = watch.agent, [*([] if kept_elsewhere else watch.history), *turns.take_messages()]
        if watch.server_keeps_history and watch.response_id and not options.get("conversation_id"):
            options["previous_response_id"] = watch.response_id


class _Watch(RunHooks[Any]):
    """The hooks and the input filter of one `Runner.run`, around the caller's own."""

    def __init__(
        self, leg: Leg, turns: TurnController[TResponseInputItem], agent: Agent[Any], options: dict[str, Any]
    ) -> None:
        config = options.get("run_config") or {}
        self.server_keeps_history = any(options.get(name) for name in _SERVER_HISTORY)
        self.history: list[TResponseInputItem] = []
        self.asks_again = False
        self.agent = agent  # The one that called the model last.
        self.response_id: str | None = None
        self._awaits_reply = False
        self._leg = leg
        self._turns = turns
        self._config = RunConfig(**config) if isinstance(config, dict) else config
        self._hooks: RunHooks[Any] = options.get("hooks") or RunHooks()
        self._added: list[tuple[int, TResponseInputItem]] = []
        for name in _UNWATCHED_HOOKS:
            setattr(self, name, getattr(self._hooks, name))

    def options(self) -> dict[str, Any]:
        config = dataclasses.replace(self._config, call_model_input_filter=self._filter)
        return {"hooks": self, "run_config": config}

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        self._awaits_reply, self.response_id = False, response.response_id
        await self._hooks.on_llm_end(context, agent, response)
        # Chat Completions has no other sign here of a reply that was cut off after some text.
        allowed = agent.model_settings.resolve(self._config.model_settings).max_tokens
        is_cut_off = response.usage.output_tokens == allowed and _is_only_text(response)
        reply = self._read(
            id=response.response_id,
            output=response.output,
            usage=getattr(response, "raw_usage", None) or response.usage,
            status="incomplete" if is_cut_off else "",
        )
        self.asks_again = self._turns.after_model(reply, self.history)
        if self.asks_again and reply.kind != "empty":
            self.history += response.to_input_items()

    def recovers_from(self, error: ModelBehaviorError) -> bool:
        """Record the reply for which the SDK raised, if there was one, and say whether to ask again."""
        if not self._awaits_reply:
            return False
        reply = self._read(
            output=[],
            usage=getattr(error, "_terminal_usage", None),
            status="incomplete" if _CUT_OFF.search(error.message) else "failed",
            incomplete_details={"reason": "content_filter" if "content_filter" in error.message else ""},
            error={"message": error.message},
        )
        return self._turns.after_model(reply, self.history)

    async def on_tool_end(self, context: Any, agent: Agent[Any], tool: Tool, result: object) -> None:
        self._leg.tool(tool.name, getattr(context, "tool_arguments", None), result)
        await self._hooks.on_tool_end(context, agent, tool, result)

    async def _filter(self, data: CallModelData[Any]) -> ModelInputData:
        data.model_data.input = self._with_messages(data.model_data.input)
        self.agent, self._awaits_reply = data.agent, True
        if not (theirs := self._config.call_model_input_filter):
            return data.model_data
        filtered = theirs(data)
        return await filtered if inspect.isawaitable(filtered) else filtered

    def _with_messages(self, items: list[TResponseInputItem]) -> list[TResponseInputItem]:
        """The SDK forgets what a filter adds, so each message goes back to its place in every call."""
        self.history = list(items)
        for place, message in self._added:
            self.history.insert(place, message)
        for message in self._turns.before_model(self.history):
            if not self.server_keeps_history:
                self._added.append((len(self.history), message))
            self.history.append(message)
        return list(self.history)

    def _read(self, **response: object) -> Reply:
        model = self._config.model or self.agent.model or get_default_model()
        name = model if isinstance(model, str) else str(getattr(model, "model", ""))
        return classify({"model": name, **response})


def _is_only_text(response: ModelResponse) -> bool:
    return all(item.type in ("message", "reasoning") for item in response.output)


def _as_user(text: str) -> TResponseInputItem:
    return {"role": "user", "content": text}
