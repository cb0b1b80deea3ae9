"""Makes one run's turns and tool calls of its spans, by way of the intake."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from ops_agents.intake import Intake
from ops_agents.replies.reply import Call
from ops_agents.telemetry.calls import ModelCall, Step
from ops_agents.telemetry.dialects.spans import Span
from ops_agents.telemetry.endings import Threads
from ops_agents.telemetry.window import key_of
from ops_bus.events.runs import LegEvent, ToolUsed, TurnTaken, UsageReported
from ops_bus.events.turns import Tokens, ToolCall, Turn, Usage
from ops_bus.value import Value

Act = Turn | ToolCall | Usage

_REMEMBERED = 256


def event_of(act: Act, run: str, leg: int) -> LegEvent:
    if isinstance(act, Turn):
        return TurnTaken(run=run, leg=leg, turn=act)
    if isinstance(act, ToolCall):
        return ToolUsed(run=run, leg=leg, call=act)
    return UsageReported(run=run, leg=leg, usage=act)


class Metered(Value):
    """What the calls of a trace have used. `input` has the cache in it."""

    tokens: Tokens = Tokens()
    model: str = ""
    has_gap: bool = False  # A limit of the SDK has cost a call its counts.
    is_whole: bool = False  # The root's total has made up for that, and for calls that come late.


class Witness(msgspec.Struct):
    """It can be stored: what it remembers are fingerprints, and masked reasons."""

    threads: Threads = msgspec.field(default_factory=Threads)
    is_in_a_turn: bool = False  # The latest reply called a tool.
    # Fingerprints, the latest last, each with a time where one is needed.
    of_tools: dict[str, float] = {}
    of_repeats: dict[str, float] = {}
    metered: dict[str, Metered] = {}  # By trace.
    unanswered: str = ""  # The results which the latest call was given, if it made nothing of them.

    def acts_in(self, step: Step, intake: Intake) -> Iterator[Act]:
        if isinstance(step, Usage):
            yield intake.usage(step)
        elif isinstance(step, ModelCall):
            step = step._replace(usage=None) if self.metered.get(step.trace, Metered()).is_whole else step
            yield from self._results_in(step, intake)
            yield from self._turn(step, intake)
            self.threads.add_call(step)
            self._meter(step)
        elif step.call is None:
            self.threads.add_agent(step)
            yield from map(intake.usage, self._missing_usage(step))
        elif self._is_new_tool_call(step, step.call.name):
            yield self._tool_call(step.call, step.parent_trace, intake)

    def _turn(self, call: ModelCall, intake: Intake) -> Iterator[Act]:
        at = call.span.end or None
        if call.first or call.is_told or call.span.error:  # A failed call is no turn, and no progress.
            yield from [intake.usage(call.usage, at=at)] if call.usage else []
            return
        is_prompted = bool(call.history and call.history.is_new) and not self.is_in_a_turn
        self.is_in_a_turn = call.reply.kind == "tools"
        turn = intake.turn(call.reply._replace(usage=call.usage), at=at, after_user=is_prompted)
        if self.is_in_a_turn and not turn.tools:  # It called one at least.
            turn = replace(turn, more_tools=1)
        said = call.reply.text, *(each.measures and each.measures.call for each in turn.tools)
        if call.how_to_show or self._is_echo(key_of(*said), f"{call.trace} {call.task}"):
            turn = replace(
                turn, measures=None, tools=tuple(replace(each, measures=None) for each in turn.tools)
            )
        yield turn

    def _meter(self, call: ModelCall) -> None:
        if not call.trace:
            return
        so_far = self.metered.get(call.trace, Metered())
        if call.usage:
            so_far = replace(so_far, tokens=so_far.tokens + _with_cache(call.usage), model=call.usage.model)
        if call.span.is_damaged and not call.span.usage:
            so_far = replace(so_far, has_gap=True)
        _remember(self.metered, call.trace, so_far)

    def _missing_usage(self, agent: Span) -> Iterator[Usage]:
        """The root's own total makes up for calls that have lost their counts."""
        so_far = None if agent.parent else self.metered.get(agent.trace)
        if so_far and so_far.has_gap and agent.usage:
            self.metered[agent.trace] = Metered(is_whole=True)
            yield Usage(
                tokens=_with_cache(agent.usage).beyond(so_far.tokens), model=so_far.model, message=agent.id
            )

    def _results_in(self, call: ModelCall, intake: Intake) -> Iterator[Act]:
        """A tool with no spans shows its result only in the input of the next call."""
        results, process = call.history.results if call.history else (), call.span.process
        results = tuple(each for each in results if key_of("spans", process, each.name) not in self.of_tools)
        given = key_of(call.task, *results) if results else ""
        is_asked_again, self.unanswered = given == self.unanswered, "" if call.reply.calls else given
        for number, result in enumerate(() if is_asked_again else results):
            # Its span may yet come, and in another trace if this call is a twin.
            _remember(self.of_tools, f"{key_of(process, result.name)} {call.id} {number}", call.span.start)
            thread = call.trace or str(call.task)
            yield self._tool_call(result._replace(at=call.span.start or None), thread, intake)

    def _is_new_tool_call(self, span: Span, name: str) -> bool:
        _remember(self.of_tools, key_of("spans", span.process, name))
        start = key_of(span.process, name)
        if told := [
            (at, key) for key, at in self.of_tools.items() if at >= span.end > 0 and key.startswith(start)
        ]:
            del self.of_tools[min(told)[1]]
            return False
        if not span.call_id:
            return True
        # Servers reuse ids, so only a span that has another with its id inside it is a twin.
        key = key_of("id", span.trace, span.call_id)
        is_twin = key in self.of_tools and span.start <= self.of_tools[key] <= span.end
        _remember(self.of_tools, key, span.end)
        return not is_twin

    def _tool_call(self, call: Call, thread: str, intake: Intake) -> ToolCall:
        """Calls whose arguments are hidden would all look the same to the loop rules."""
        told = intake.call(call)
        assert told.measures
        is_unfit = call.args is None or self._is_echo(key_of(told.measures.call), thread)
        return replace(told, measures=None) if is_unfit else told

    def _is_echo(self, what: str, thread: str) -> bool:
        """Whether only other threads have done this. Agents that each do a thing once are in no loop."""
        own = key_of(what, thread)
        is_echo = what in self.of_repeats and own not in self.of_repeats
        _remember(self.of_repeats, what)
        _remember(self.of_repeats, own)
        return is_echo


def _with_cache(usage: Usage) -> Tokens:
    return Tokens(input=usage.tokens.prompt, output=usage.tokens.output)


def _remember(memory: dict[str, Any], key: str, value: object = 0) -> None:
    memory.pop(key, None)
    memory[key] = value
    if len(memory) > _REMEMBERED:
        del memory[next(iter(memory))]
