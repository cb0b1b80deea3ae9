"""Counts what the OpenAI Agents SDK spends apart from a run's own replies, as for an agent used as a tool."""

import dataclasses
from collections.abc import Callable
from typing import Any

from agents import Agent, RunConfig, Usage
from agents.models import get_default_model

from ops_agents.adapters.turns import report_usage
from ops_agents.legs.leg import Leg
from ops_agents.replies.usage import usage_of


def model_of(agent: Agent[Any], config: RunConfig) -> str:
    model = config.model or agent.model or get_default_model()
    return model if isinstance(model, str) else str(getattr(model, "model", ""))


class SideUsage:
    """Follows a run's list of requests. It has those of its tools' agents too, but names no models."""

    def __init__(self, leg: Leg, counted: Usage | None) -> None:
        self.model = ""  # Of the latest call.
        self._leg = leg
        self._usage = counted
        self._shared: dict[str, Usage] = {}  # By tool call, the usage that its account stands in for.
        self._counted = len(counted.request_usage_entries) if counted else 0

    def follow(self, usage: Usage) -> None:
        """What a context had spent before this run is not its to count."""
        is_first, self._usage = self._usage is None, usage
        if is_first:
            self.skip()

    def skip(self) -> None:
        """The latest requests have been counted with their reply."""
        self._counted = len(self._usage.request_usage_entries) if self._usage else 0

    def report(self, model: str = "") -> None:
        for request in self._usage.request_usage_entries[self._counted :] if self._usage else ():
            report_usage(self._leg, usage_of({"model": model or self.model, "usage": request}))
        self.skip()

    def enter_tool(
        self, context: Any, tool: object, config: RunConfig, input_filter: Callable[..., Any]
    ) -> None:
        """Gives an agent that is used as a tool an account of its own, since others may run beside it."""
        if (agent := getattr(tool, "_agent_instance", None)) is None:
            return
        own_config = getattr(tool, "_resolve_agent_tool_run_config", lambda inherited: inherited)(config)
        model, shared = model_of(agent, own_config), context.usage
        report = self.report

        class Account(Usage):
            def add(self, other: Usage) -> None:
                super().add(other)
                if self is context.usage:  # And not a copy in a saved state.
                    shared.add(other)
                    report(model)

        def note_model(data: Any) -> Any:
            nonlocal model
            model = model_of(data.agent, config)  # It may hand off, or have agents as tools itself.
            return input_filter(data)

        self._shared[context.tool_call_id], context.usage = shared, Account()
        Usage.add(context.usage, shared)
        context.run_config = dataclasses.replace(context.run_config, call_model_input_filter=note_model)

    def leave_tool(self, context: Any) -> None:
        context.usage = self._shared.pop(getattr(context, "tool_call_id", ""), context.usage)
        self.follow(context.usage)
        self.report()
