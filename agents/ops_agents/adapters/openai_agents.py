"""The OpenAI Agents SDK: `await run(leg, agent, input)` in place of `await Runner.run(agent, input)`."""

import dataclasses
import inspect
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from ops_agents.adapters import needs_extra
from ops_agents.adapters.turns import TurnController
from ops_agents.legs.leg import Leg
from ops_agents.replies.providers import classify
from ops_agents.replies.reply import Reply

with needs_extra("openai-agents"):
    from agents import (
        Agent,
        ModelResponse,
        RunConfig,
        RunHooks,
        Runner,
        RunResult,
        RunResultStreaming,
        StreamEvent,
        Tool,
        TResponseInputItem,
    )
    from agents.exceptions import ModelBehaviorError
    from agents.run_config import CallModelData, ModelInputData, ToolErrorFormatterArgs

    from ops_agents.adapters.openai_usage import SideUsage, model_of

__all__ = ["run", "run_streamed"]

T = TypeVar("T")

_SERVER_HISTORY = ("conversation_id", "previous_response_id", "auto_previous_response_id")
_UNWATCHED_HOOKS = ("on_agent_end", "on_handoff", "on_llm_start")
# The SDK raises for a reply that did not complete, and tells why only in the error's text.
_CUT_OFF = re.compile(r"status=incomplete|finish_reason='length'")


async def run(leg: Leg, agent: Agent[Any], input: Any, **options: Any) -> RunResult:
    """`Runner.run` under watch, with the same options. Raises Halted.

    A nudge after a final output is a second `Runner.run` with a fresh `max_turns`, and you get the last
    result. A message that is delivered between tool calls reaches the model, but not the session or
    `result.to_input_list()`. With Chat Completions, a reply that was cut off after some text is noticed only
    if `ModelSettings.max_tokens` is set. An exception that a tool's own `failure_error_function` turns into
    a result does not count as a failed call.

    The tokens of `agent.as_tool(...)` count for the run. If a tool calls `Runner.run` itself, they count
    only if it passes `context=RunContextWrapper(ctx.context, usage=ctx.usage)`.
    """
    conversation = _Conversation(leg, agent, input, options)
    while True:
        with conversation.attempt():
            result = await conversation.start(Runner.run)
            if conversation.ends_with(result):
                return result


def run_streamed(leg: Leg, agent: Agent[Any], input: Any, **options: Any) -> "WatchedStream":
    """`Runner.run_streamed` under watch, with the same options.

    Read its `stream_events()` to the end, since they go on after a nudge.
    """
    return WatchedStream(_Conversation(leg, agent, input, options))


class WatchedStream:
    """Stands for a `RunResultStreaming`. After a nudge it stands for the next, whose events follow."""

    def __init__(self, conversation: "_Conversation") -> None:
        self._conversation = conversation
        self._result = conversation.start(Runner.run_streamed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)

    async def stream_events(self) -> AsyncIterator[StreamEvent]:
        """Raises Halted."""
        while True:
            with self._conversation.attempt():
                async for event in self._result.stream_events():
                    yield event
                has_no_output = self._result.final_output is None  # It was cancelled, or has paused.
                if has_no_output or self._conversation.ends_with(self._result):
                    return
            self._result = self._conversation.start(Runner.run_streamed)


class _Conversation:
    """The SDK's runs that make one watched run. No hook can refuse a final output, so a nudge is another."""

    def __init__(self, leg: Leg, agent: Agent[Any], input: Any, options: dict[str, Any]) -> None:
        self._leg, self._agent, self._input, self._options = leg, agent, input, options
        self._turns = TurnController(leg, _as_user)

    def start(self, runner: Callable[..., T]) -> T:
        self._watch = _Watch(self._leg, self._turns, self._agent, self._input, self._options)
        return runner(self._agent, self._input, **self._options | self._watch.options())

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Around the wait for a result. It swallows an error after which the model is asked again."""
        try:
            yield
        except ModelBehaviorError as error:
            if not self._watch.recovers_from(error):
                raise
            # Its id is lost, so the server cannot go on from it, except in a conversation.
            self._prepare_next(server_has_history=bool(self._options.get("conversation_id")))
        finally:
            self._watch.report_side_usage()

    def ends_with(self, result: RunResult | RunResultStreaming) -> bool:
        if result.interruptions:
            return True
        if not self._watch.asks_again:
            self._turns.finished()
            return True
        self._prepare_next(server_has_history=self._watch.server_keeps_history)
        return False

    def _prepare_next(self, *, server_has_history: bool) -> None:
        watch, options = self._watch, self._options
        history = [] if server_has_history or options.get("session") is not None else watch.history
        self._agent, self._input = watch.agent, [*history, *self._turns.take_messages()]
        if watch.server_keeps_history and watch.response_id and not options.get("conversation_id"):
            options["previous_response_id"] = watch.response_id


class _Watch(RunHooks[Any]):
    """The hooks and the input filter of one `Runner.run`, around the caller's own."""

    def __init__(
        self,
        leg: Leg,
        turns: TurnController[TResponseInputItem],
        agent: Agent[Any],
        input: Any,
        options: dict[str, Any],
    ) -> None:
        config = options.get("run_config") or {}
        self.server_keeps_history = any(options.get(name) for name in _SERVER_HISTORY)
        self.history: list[TResponseInputItem] = []
        self.asks_again = False
        # A saved state has an agent and a usage of its own, and tells them to no hook before its tools go on.
        self.agent: Agent[Any] = getattr(input, "_current_agent", None) or agent
        self._side_usage = SideUsage(leg, getattr(getattr(input, "_context", None), "usage", None))
        self._errors: dict[str, Exception] = {}  # Of tools, by their call's id.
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
        config = dataclasses.replace(
            self._config, call_model_input_filter=self._filter, tool_error_formatter=self._note_error
        )
        return {"hooks": self, "run_config": config}

    def report_side_usage(self) -> None:
        if not self._awaits_reply:  # Or else the latest request is the reply for which the SDK raised.
            self._side_usage.report()

    async def on_agent_start(self, context: Any, agent: Agent[Any]) -> None:
        self.agent = agent
        self._side_usage.follow(context.usage)
        await self._hooks.on_agent_start(context, agent)

    async def on_llm_end(self, context: Any, agent: Agent[Any], response: ModelResponse) -> None:
        self._awaits_reply, self.response_id = False, response.response_id
        self._side_usage.follow(context.usage)
        self._side_usage.skip()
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

    async def on_tool_start(self, context: Any, agent: Agent[Any], tool: Tool) -> None:
        await self._hooks.on_tool_start(context, agent, tool)
        self._side_usage.follow(context.usage)
        self._side_usage.enter_tool(context, tool, self._config, self._callers_filter)

    async def on_tool_end(self, context: Any, agent: Agent[Any], tool: Tool, result: object) -> None:
        error = self._errors.pop(getattr(context, "tool_call_id", ""), None)
        self._leg.tool(tool.name, getattr(context, "tool_arguments", None), error or result)
        self._side_usage.leave_tool(context)
        await self._hooks.on_tool_end(context, agent, tool, result)

    def _note_error(self, failure: ToolErrorFormatterArgs[Any]) -> Any:
        """The hooks are shown only the words that the model gets in place of a tool's exception."""
        if failure.kind == "tool_exception" and failure.error:
            self._errors[failure.call_id] = failure.error
        return theirs(failure) if (theirs := self._config.tool_error_formatter) else None

    async def _filter(self, data: CallModelData[Any]) -> ModelInputData:
        self.report_side_usage()
        self._side_usage.model = model_of(data.agent, self._config)
        if data.agent.name == self.agent.name:  # Any other is a tool's, and gets none of the leg's mail.
            data.model_data.input = self._with_messages(data.model_data.input)
            self._awaits_reply = True
        return await self._callers_filter(data)

    async def _callers_filter(self, data: CallModelData[Any]) -> ModelInputData:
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
        return classify({"model": model_of(self.agent, self._config), **response})


def _is_only_text(response: ModelResponse) -> bool:
    return all(item.type in ("message", "reasoning") for item in response.output)


def _as_user(text: str) -> TResponseInputItem:
    return {"role": "user", "content": text}
