"""Makes one run's turns and tool calls of its spans, by way of the intake."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from ops_agents.intake import Intake
from ops_agents.replies.reply import Call
from ops_agents.telemetry.calls import ModelCall
from ops_agents.telemetry.dialects.spans import Span
from ops_agents.telemetry.reception import Step, ToldElsewhere
from ops_agents.telemetry.threads import Threads
from ops_agents.telemetry.window import key_of
from ops_bus.events.runs import LegEvent, ToolUsed, TurnTaken, UsageReported
from ops_bus.events.turns import ToolCall, Turn, Usage

Act = Turn | ToolCall | Usage

_REMEMBERED = 256


def event_of(act: Act, run: str, leg: int) -> LegEvent:
    if isinstance(act, Turn):
        return TurnTaken(run=run, leg=leg, turn=act)
    if isinstance(act, ToolCall):
        return ToolUsed(run=run, leg=leg, call=act)
    return UsageReported(run=run, leg=leg, usage=act)


class Witness(msgspec.Struct):
    """It can be stored: what it remembers are fingerprints, and masked reasons."""

    threads: Threads = msgspec.field(default_factory=Threads)
    is_told_elsewhere: bool = False  # A Python leg reports its calls, and speaks for its ending.
    is_in_a_turn: bool = False  # The latest reply called a tool.
    # Fingerprints, the latest last, each with a time where one is needed.
    of_tools: dict[str, float] = {}
    of_repeats: dict[str, float] = {}
    unanswered: str = ""  # The results which the latest call was given, if it made nothing of them.

    def acts_in(self, step: Step, intake: Intake) -> Iterator[Act]:
        if isinstance(step, ToldElsewhere):
            self.is_told_elsewhere = True
            yield from [intake.usage(step.usage)] if step.usage else []
        elif isinstance(step, ModelCall):
            yield from self._results_in(step, intake)
            yield from self._turn(step, intake)
            self.threads.add_call(step)
        elif step.call is None:
            self.threads.add_agent(step)
        elif not self.is_told_elsewhere and self._is_new_tool_call(step, step.call.name):
            yield self._tool_call(step.call, step.trace if step.parent else "", intake)

    def _turn(self, call: ModelCall, intake: Intake) -> Iterator[Act]:
        at = call.span.end or None
        if call.first or call.span.error:  # A failed call is no turn, and no progress.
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

    def _results_in(self, call: ModelCall, intake: Intake) -> Iterator[Act]:
        """A tool with no spans shows its result only in the input of the next call."""
        results = call.history.results if call.history and not self.is_told_elsewhere else ()
        results = tuple(
            each for each in results if key_of("spans", call.trace, each.name) not in self.of_tools
        )
        given = key_of(call.task, *results) if results else ""
        is_asked_again, self.unanswered = given == self.unanswered, "" if call.reply.calls else given
        for number, result in enumerate(() if is_asked_again else results):
            if call.trace:  # Its span may yet come.
                _remember(
                    self.of_tools, f"{key_of(call.trace, result.name)} {call.id} {number}", call.span.start
                )
            thread = call.trace or str(call.task)
            yield self._tool_call(result._replace(at=call.span.start or None), thread, intake)

    def _is_new_tool_call(self, span: Span, name: str) -> bool:
        trace = span.trace if span.parent else ""
        _remember(self.of_tools, key_of("spans", trace, name))
        start = key_of(trace, name)
        if told := [
            (at, key) for key, at in self.of_tools.items() if at >= span.end > 0 and key.startswith(start)
        ]:
            del self.of_tools[min(told)[1]]
            return False
        if not span.call_id:
            return True
        # Servers reuse ids, so only a span that has another with its id inside it is a twin.
        key = key_of("id", trace, span.call_id)
        is_twin = span.start <= -self.of_tools.get(key, 1) <= span.end
        _remember(self.of_tools, key, -span.end)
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


def _remember(memory: dict[str, float], key: str, at: float = 0) -> None:
    memory.pop(key, None)
    memory[key] = at
    if len(memory) > _REMEMBERED:
        del memory[next(iter(memory))]
