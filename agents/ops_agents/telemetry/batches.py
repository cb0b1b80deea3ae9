"""Reads a request into what it says of each process. It needs no state, so no lock is held meanwhile."""

import socket
import time
from collections import defaultdict
from typing import NamedTuple

from ops_agents.intake import Intake
from ops_agents.replies.fields import text_at
from ops_agents.telemetry.dialects.content import CONTENT_EVENTS, without_middle
from ops_agents.telemetry.dialects.spans import SESSION, Span, read_span
from ops_agents.telemetry.otlp.records import Export, RawEvent, Refusal
from ops_agents.telemetry.otlp.request import Request
from ops_agents.telemetry.processes import Process
from ops_agents.telemetry.window import key_of
from ops_bus.home import Home

COUNTED = "ops-console-counted"  # A header with the mark of a home that has read the request already.
MAX_SECONDS = 5.0  # Of the processor. Attributes hold JSON of their own, which no limit on the body sees.


class Batch(NamedTuple):
    """The ids of its spans are unique among all processes and traces."""

    process: Process
    spans: list[Span]
    logs: dict[str, list[RawEvent]]  # By span.
    measured_at: float


def mark_of(home: Home) -> str:
    return key_of(socket.gethostname(), home.folder)


def batches_in(request: Request, home: Home, intake: Intake) -> list[Batch]:
    """Raises Refusal."""
    deadline = time.thread_time() + MAX_SECONDS
    exports = [] if request.headers.get(COUNTED) == mark_of(home) else request.exports()
    return [_batch_of(each, intake, deadline) for each in exports]


def _batch_of(export: Export, intake: Intake, deadline: float) -> Batch:
    process = Process.of(export.resource, intake, session=text_at(export.resource, *SESSION))
    spans = []
    for raw in export.spans:
        if time.thread_time() > deadline:
            raise Refusal(413, f"its spans take more than the limit of {MAX_SECONDS:g} seconds to read")
        id, parent = (each and key_of(process.key, raw.trace, each) for each in (raw.id, raw.parent))
        spans.append(read_span(raw._replace(id=id, parent=parent), process.key))
    logs = defaultdict(list)
    for record in export.logs:
        if record.span and record.name in CONTENT_EVENTS:
            logs[key_of(process.key, record.trace, record.span)].append(record)
    return Batch(process, spans, {id: without_middle(each) for id, each in logs.items()}, export.measured_at)
