"""Turns batches into what each process has done, with every call once, however often it was told."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ops_agents.hooks.spool import CLAIMED, SESSIONS, Spool
from ops_agents.telemetry.arrivals import Arrivals
from ops_agents.telemetry.batches import Batch
from ops_agents.telemetry.beside_legs import BesideLegs
from ops_agents.telemetry.calls import ModelCall, Step, model_call
from ops_agents.telemetry.dialects.content import has_choice
from ops_agents.telemetry.dialects.spans import Span
from ops_agents.telemetry.logs import HeldLogs
from ops_agents.telemetry.processes import Process
from ops_agents.telemetry.threads import Node, nodes_of
from ops_agents.telemetry.twins import Sighting, Twins
from ops_agents.telemetry.window import Window

MAX_PROCESSES = 2000
REMEMBERED_SPANS = 100_000  # Of agents, so that one which is sent again is known.
REMEMBERED_PLACES = 20_000  # Of all spans, for a child that comes after its parent.
WAIT_FOR_LEG = 10.0  # A span may leave its process before the leg has reported the same call,
WAIT_FOR_LOGS = 2.0  # or before the log record with its reply.
_MOST_WAITING = 2000  # Spans of one process.


class News(NamedTuple):
    """What a request adds to the work of one process."""

    process: Process
    steps: list[Step]  # In the order of their ends.
    traces: set[str]  # Those that have gained any span.


class _Waiting(NamedTuple):
    process: Process
    spans: list[Span]
    since: float


class Reception:
    """For one receiver. `told_in` gives the file in which a process's legs would list their calls."""

    def __init__(self, spool: Spool, arrivals: Arrivals, told_in: Callable[[Process], Path]) -> None:
        self.processes: Window[str, Process] = Window(MAX_PROCESSES)
        self.nodes: Window[str, Node] = Window(REMEMBERED_PLACES)
        self._spool, self._arrivals = spool, arrivals
        self._seen: Window[str, None] = Window(REMEMBERED_SPANS)
        self._twins, self._logs, self._legs = Twins(), HeldLogs(), BesideLegs(told_in)
        self._waiting: dict[str, list[_Waiting]] = {}  # By process, oldest first.

    def restore(self, process: Process) -> None:
        self.processes[process.key] = process
        self._seen.update(dict.fromkeys(process.latest_spans))

    def take(self, batches: Iterable[Batch], now: float) -> Iterator[News]:
        for batch in batches:
            process = self.processes.pop(batch.process.key, batch.process)
            self.processes[process.key] = process
            process.hear(now, batch.measured_at)
            (arrived := self._arrivals.of(process.agent)).at = time.time()
            if self._is_of_a_watched_cli(batch):
                arrived.told_elsewhere += sum(each.role == "model" for each in batch.spans)
                continue
            yield self._news(process, list(self._late_calls(process, batch)), set())
            if batch.spans:
                self._waiting.setdefault(process.key, []).append(_Waiting(process, batch.spans, now))
        self.processes.trim()
        yield from self.release(now)

    def release(self, now: float) -> Iterator[News]:
        """The spans that need wait no longer. Nearly all pass at once."""
        for key, queue in list(self._waiting.items()):
            while queue and (
                sum(len(each.spans) for each in queue) > _MOST_WAITING or self._is_due(queue[0], now)
            ):
                yield self._news_in(*queue.pop(0)[:2])
            if not queue:
                del self._waiting[key]

    def _is_due(self, waiting: _Waiting, now: float) -> bool:
        process, spans, since = waiting
        if now - since < WAIT_FOR_LEG and self._legs.has_open_leg(process):
            return False
        if now - since >= WAIT_FOR_LOGS or not process.logs_replies:
            return True
        calls = (
            each for each in spans if each.role == "model" and not each.error and each.id not in self._seen
        )
        return all(each.content.reply or self._logs.content_of(each.id).reply for each in calls)

    def _is_of_a_watched_cli(self, batch: Batch) -> bool:
        """Its hooks and its transcript tell more."""
        sessions = {batch.process.session, *(each.session for each in batch.spans)} - {""}
        with suppress(OSError):
            return any(self._spool.is_marked(kind, each) for each in sessions for kind in (SESSIONS, CLAIMED))
        return False

    def _late_calls(self, process: Process, batch: Batch) -> Iterator[Step]:
        """Takes the batch's logs in. Some are of calls that have been counted."""
        for id, records in batch.logs.items():
            process.logs_replies |= has_choice(records)
            self._logs.add(id, records)
            if seen := self._twins.with_late_content(id, self._logs.content_of(id)):
                yield self._call_of(seen, process)

    def _news_in(self, process: Process, spans: list[Span]) -> News:
        self.nodes.trim()  # Not afterwards, since the caller has yet to look at them.
        self.nodes.update(nodes_of(spans))
        self._arrivals.of(process.agent).other_spans += sum(each.role == "other" for each in spans)
        new = sorted(self._unseen(process, spans), key=lambda each: (each.end, -each.start))
        steps = [
            *self._calls(process, [each for each in new if each.role == "model"]),
            *(each for each in new if each.role != "model"),
        ]
        steps.sort(key=lambda each: each.span.end if isinstance(each, ModelCall) else each.end)
        return self._news(process, list(steps), {each.trace for each in spans})

    def _news(self, process: Process, steps: list[Step], traces: set[str]) -> News:
        steps, told = self._legs.untold(process, steps) if steps else (steps, 0)
        arrived = self._arrivals.of(process.agent)
        arrived.told_elsewhere += told
        for step in steps:
            if isinstance(step, ModelCall):
                arrived.model_calls += not (step.first or step.is_told)
                arrived.how_to_show = arrived.how_to_show if step.span.error else step.how_to_show
            elif isinstance(step, Span):
                arrived.tool_calls += step.role == "tool"
        return News(process, steps, traces)

    def _unseen(self, process: Process, spans: list[Span]) -> Iterator[Span]:
        for span in spans:
            if span.role != "other" and span.id not in self._seen:
                self._seen[span.id] = None
                process.note_span(span.id)
                yield span
        self._seen.trim()

    def _calls(self, process: Process, spans: list[Span]) -> list[ModelCall | Span]:
        for span in spans:
            span.content |= self._logs.content_of(span.id)
            if span.content.reply and span.content.reply.shows_content:
                self._logs.forget(span.id)
                process.note_shown(span.scope)
        return [self._call_of(each, process) for each in self._twins.sightings(spans)]

    def _call_of(self, seen: Sighting, process: Process) -> ModelCall:
        span = self._placed(seen.span, process)
        first = seen.first and self._placed(seen.first, process, is_past=True)
        if first and first.parent and not span.parent:
            process.note_under_bare_call(first.scope)
        return model_call(
            seen._replace(span=span, first=first), shows_replies=span.scope in process.shows_replies
        )

    def _placed(self, span: Span, process: Process, *, is_past: bool = False) -> Span:
        """With the parent of a model span around it. One that `is_past` stays where it was counted."""
        node = self.nodes.get(span.parent)
        if span.scope in process.under_bare_calls and (node is None or node.role == "model"):
            return replace(span, parent="")
        return replace(span, parent=node.parent) if node and node.role == "model" and not is_past else span
