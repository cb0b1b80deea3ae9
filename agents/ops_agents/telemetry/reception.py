"""Turns requests into what each process has done, with every call once, however often it was told."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ops_agents.hooks.spool import CLAIMED, SESSIONS, Spool
from ops_agents.legs.told import ToldCalls
from ops_agents.replies.fields import text_at
from ops_agents.telemetry.arrivals import Arrivals
from ops_agents.telemetry.calls import ModelCall, model_call
from ops_agents.telemetry.dialects.content import CONTENT_EVENTS
from ops_agents.telemetry.dialects.spans import SESSION, Span, read_span
from ops_agents.telemetry.logs import HeldLogs
from ops_agents.telemetry.otlp.records import Export, RawEvent
from ops_agents.telemetry.processes import Process
from ops_agents.telemetry.threads import Node, nodes_of
from ops_agents.telemetry.twins import Sighting, Twins
from ops_agents.telemetry.window import Window, key_of
from ops_bus.events.turns import Usage

MAX_PROCESSES = 2000
REMEMBERED_SPANS = 100_000  # Of agents, so that one which is sent again is known.
REMEMBERED_PLACES = 20_000  # Of all spans, for a child that comes after its parent.
WAIT_FOR_LEG = 10.0  # A span may leave its process before the leg has reported the same call.
_MOST_WAITING = 10_000  # Spans.


class ToldElsewhere(NamedTuple):
    """A model call that a Python leg has reported."""

    trace: str
    usage: Usage | None  # If the leg did not know it.


Step = ModelCall | ToldElsewhere | Span  # The last is a tool's or an agent's.
Admit = Callable[[Process, set[str]], None]  # With its traces. Raises Refusal.


class News(NamedTuple):
    """What a request adds to the work of one process."""

    process: Process
    steps: list[Step]  # In the order of their ends.
    traces: set[str]  # Those that have gained any span.


class _Batch(NamedTuple):
    process: Process
    spans: list[Span]
    logs: dict[str, list[RawEvent]]  # By span.
    measured_at: float


class Reception:
    """For one receiver. `told_in` gives the file in which a process's leg would list its calls."""

    def __init__(self, spool: Spool, arrivals: Arrivals, told_in: Callable[[Process], Path]) -> None:
        self.processes: Window[str, Process] = Window(MAX_PROCESSES)
        self.nodes: Window[str, Node] = Window(REMEMBERED_PLACES)
        self._spool, self._arrivals, self._told_in = spool, arrivals, told_in
        self._seen: Window[str, None] = Window(REMEMBERED_SPANS)
        self._twins, self._logs = Twins(), HeldLogs()
        self._told: Window[Path, ToldCalls] = Window(MAX_PROCESSES)
        self._waiting: deque[tuple[float, _Batch]] = deque()

    def restore(self, process: Process) -> None:
        self.processes[process.key] = process
        self._seen.update(dict.fromkeys(process.latest_spans))

    def take(self, exports: Iterable[Export], now: float, admit: Admit = lambda *_: None) -> Iterator[News]:
        """`admit` is asked of each process with an agent's spans. After a Refusal, nothing has been taken."""
        batches = [_batch_of(each) for each in exports]
        for batch in batches:
            if any(span.role != "other" for span in batch.spans):
                admit(batch.process, {span.trace for span in batch.spans})
        for batch in batches:
            process = self.processes.pop(batch.process.key, batch.process)
            self.processes[process.key] = process
            process.hear(now, batch.measured_at)
            self._arrivals.of(process.agent).at = time.time()
            batch = batch._replace(process=process)
            if (batch.spans or batch.logs) and self._told_calls(process):
                self._waiting.append((now + WAIT_FOR_LEG, batch))
            else:
                yield self._news_in(batch)
        self.processes.trim()
        yield from self.release(now)

    def release(self, now: float) -> Iterator[News]:
        """What has waited for a leg long enough."""
        while self._waiting and (
            self._waiting[0][0] <= now or sum(len(each.spans) for _, each in self._waiting) > _MOST_WAITING
        ):
            yield self._news_in(self._waiting.popleft()[1])

    def _told_calls(self, process: Process) -> ToldCalls | None:
        path = self._told_in(process)
        if path not in self._told and ToldCalls.is_kept_in(path):
            self._told[path] = ToldCalls(path)
            self._told.trim()
        return self._told.get(path)

    def _news_in(self, batch: _Batch) -> News:
        process, arrived = batch.process, self._arrivals.of(batch.process.agent)
        if self._is_of_a_watched_cli(batch):
            arrived.told_elsewhere += sum(each.role == "model" for each in batch.spans)
            return News(process, [], set())
        self.nodes.trim()  # Not afterwards, since the caller has yet to look at them.
        self.nodes.update(nodes_of(batch.spans))
        arrived.other_spans += sum(each.role == "other" for each in batch.spans)
        spans = sorted(self._unseen(batch), key=lambda each: (each.end, -each.start))
        steps: list[ModelCall | Span] = [each for each in spans if each.role != "model"]
        steps += self._calls(batch, [each for each in spans if each.role == "model"])
        steps.sort(key=lambda each: (each.span.end, 0) if isinstance(each, ModelCall) else (each.end, 1))
        told = self._told_calls(process)
        news = [_unless_told(each, told) if isinstance(each, ModelCall) else each for each in steps]
        for step in news:
            if isinstance(step, ModelCall):
                arrived.model_calls += step.first is None
                arrived.how_to_show = arrived.how_to_show if step.span.error else step.how_to_show
            elif isinstance(step, ToldElsewhere):
                arrived.told_elsewhere += 1
            else:
                arrived.tool_calls += step.role == "tool"
        return News(process, news, {each.trace for each in batch.spans})

    def _is_of_a_watched_cli(self, batch: _Batch) -> bool:
        """Its hooks and its transcript tell more."""
        sessions = {batch.process.session, *(each.session for each in batch.spans)} - {""}
        with suppress(OSError):
            return any(self._spool.is_marked(kind, each) for each in sessions for kind in (SESSIONS, CLAIMED))
        return False

    def _unseen(self, batch: _Batch) -> Iterator[Span]:
        for span in batch.spans:
            if span.role != "other" and span.id not in self._seen:
                self._seen[span.id] = None
                batch.process.note_span(span.id)
                yield span
        self._seen.trim()

    def _calls(self, batch: _Batch, spans: list[Span]) -> Iterator[ModelCall]:
        process = batch.process
        late: list[Sighting | None] = []
        for id, records in batch.logs.items():
            self._logs.add(id, records)
            late.append(self._twins.with_late_content(id, self._logs.content_of(id)))
        for span in spans:
            span.content |= self._logs.content_of(span.id)
            if span.content.reply and span.content.reply.shows_content:
                self._logs.forget(span.id)
                process.note_shown(span.scope)
        for seen in (*self._twins.sightings(process.key, spans), *filter(None, late)):
            span, first = (
                self._placed(seen.span, process),
                seen.first and self._placed(seen.first, process, is_past=True),
            )
            if first and first.parent and not span.parent:
                process.note_under_bare_call(first.scope)
            yield model_call(
                seen._replace(span=span, first=first), shows_replies=span.scope in process.shows_replies
            )

    def _placed(self, span: Span, process: Process, *, is_past: bool = False) -> Span:
        """With the parent of a model span around it. One that `is_past` stays where it was counted."""
        node = self.nodes.get(span.parent)
        if span.scope in process.under_bare_calls and (node is None or node.role == "model"):
            return replace(span, parent="")
        return replace(span, parent=node.parent) if node and node.role == "model" and not is_past else span


def _batch_of(export: Export) -> _Batch:
    process = Process.of(export.resource, session=text_at(export.resource, *SESSION))
    spans = []
    for raw in export.spans:
        id, parent = (each and key_of(process.key, raw.trace, each) for each in (raw.id, raw.parent))
        spans.append(read_span(raw._replace(id=id, parent=parent)))
    logs = defaultdict(list)
    for record in export.logs:
        if record.span and record.name in CONTENT_EVENTS:
            logs[key_of(process.key, record.trace, record.span)].append(record)
    return _Batch(process, spans, logs, export.measured_at)


def _unless_told(call: ModelCall, told: ToldCalls | None) -> Step:
    if told is None or call.span.error:
        return call
    match = told.claim(call.span.response, call.span.usage) if call.first is None else None
    if match is None:
        return call
    return ToldElsewhere(call.trace, None if match.has_usage else call.usage)
