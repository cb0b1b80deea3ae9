"""Leaves out of a process's telemetry what a Python leg or `emit` has reported."""

from collections.abc import Callable, Iterator
from pathlib import Path

from ops_agents.legs.told import Entry, ToldCalls
from ops_agents.telemetry.calls import ModelCall, Step
from ops_agents.telemetry.dialects.spans import Span
from ops_agents.telemetry.processes import Process
from ops_agents.telemetry.window import Window

_LISTS, _THREADS = 2000, 10_000


class BesideLegs:
    """`told_in` gives the file in which a process's legs would list their calls."""

    def __init__(self, told_in: Callable[[Process], Path]) -> None:
        self._told_in = told_in
        self._lists: Window[Path, ToldCalls] = Window(_LISTS)
        self._threads: Window[str, None] = Window(_THREADS)  # Those of which a leg has reported a call.

    def has_open_leg(self, process: Process) -> bool:
        return bool((told := self._list_of(process)) and told.has_open_leg())

    def untold(self, process: Process, steps: list[Step]) -> tuple[list[Step], int]:
        """What is left of the steps, and how many model calls were the leg's."""
        if not (told := self._list_of(process)):
            return steps, 0
        calls = (
            each for each in steps if isinstance(each, ModelCall) and not (each.first or each.span.error)
        )
        claims = {
            each.id: (each, match)
            for each in calls
            if (match := told.claim(each.span.response, each.span.usage, each.span.start))
        }
        if told.has_had_leg:
            self._threads.update({_thread_of(call): None for call, _ in claims.values()})
        matches = {id: match for id, (_, match) in claims.items()}
        left = [rest for step in steps for rest in self._rest_of(step, told, matches)]
        self._threads.trim()
        return left, len(claims)

    def _rest_of(self, step: Step, told: ToldCalls, matches: dict[str, Entry]) -> Iterator[Step]:
        if isinstance(step, Span):
            is_told = step.call is not None and told.claim_tool(step.call.name)
            yield from [] if is_told or step.trace in self._threads else [step]
        elif isinstance(step, ModelCall):
            match = matches.get(step.id)
            usage = None if match and match.has_usage else step.usage
            # In a leg's own trace, the rest is a failed try, a subagent or a call on the side.
            if _thread_of(step) in self._threads and (match or step.trace or step.first or step.span.error):
                yield from [usage] if usage else []
            elif match:
                yield step._replace(
                    is_told=True, usage=usage, history=step.history and step.history._replace(results=())
                )
            elif history := step.history:
                results = tuple(each for each in history.results if not told.claim_tool(each.name))
                yield step._replace(history=history._replace(results=results))
            else:
                yield step

    def _list_of(self, process: Process) -> ToldCalls | None:
        path = self._told_in(process)
        if path not in self._lists and (told := ToldCalls.found_at(path)):
            self._lists[path] = told
            self._lists.trim()
        return self._lists.get(path)


def _thread_of(call: ModelCall) -> str:
    return call.trace or f"{call.span.process} {call.task}"
