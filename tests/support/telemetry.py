"""OTLP requests in both encodings, made by hand or recorded, and a standing receiver in virtual time."""

import gzip
import json
import sys
from base64 import b64encode
from contextlib import contextmanager
from itertools import count
from operator import itemgetter

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from ops_agents.telemetry.arrivals import Arrivals
from ops_agents.telemetry.otlp.request import JSON, PROTOBUF, Request
from ops_agents.telemetry.standing.follower import Follower
from ops_bus.config.file import parse_config
from ops_bus.events import codec
from ops_bus.events.runs import SidecarAlive
from ops_bus.frames import unframe
from ops_bus.outbox import Outbox
from ops_bus.subjects import Role, Sender
from ops_bus.times import Duration
from ops_console.rules.inbox import inbox_of
from ops_console.rules.incidents import Incident
from ops_console.rules.runs.rows import Run
from tests.support.paths import PROGRAMS, ROOT
from tests.support.timeline import EVENING, Timeline

RECORDINGS = ROOT / "tests/recordings/otlp"
_CLASSES = {
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
    "metrics": ExportMetricsServiceRequest,
}
_numbers = count(1)


def recording(path):
    return json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())


def signal_of(body):
    return {"resourceLogs": "logs", "resourceMetrics": "metrics"}.get(next(iter(body)), "traces")


def encoded(body, encoding):
    if encoding == JSON:
        return json.dumps(body).encode()
    return ParseDict(_with_base64_ids(body), _CLASSES[signal_of(body)]()).SerializeToString()


def _with_base64_ids(value):
    if isinstance(value, dict):
        ids = {key: b64encode(bytes.fromhex(id)).decode() for key, id in value.items() if key.endswith("Id")}
        return {key: _with_base64_ids(each) for key, each in value.items()} | ids
    return list(map(_with_base64_ids, value)) if isinstance(value, list) else value


def one_by_one(body):
    """A request for each span as it ends, as from an exporter that does not batch."""
    if "resourceSpans" not in body:
        return [body]
    requests = [
        (int(span["endTimeUnixNano"]), resource | {"scopeSpans": [scoped | {"spans": [span]}]})
        for resource in body["resourceSpans"]
        for scoped in resource["scopeSpans"]
        for span in scoped["spans"]
    ]
    return [{"resourceSpans": [each]} for _, each in sorted(requests, key=itemgetter(0))]


def attributes(values):
    return [{"key": key, "value": _any(value)} for key, value in values.items()]


def _any(value):
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(_any, value))}}
    if isinstance(value, dict):
        return {"kvlistValue": {"values": attributes(value)}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def _resource(agent, process):
    return {"attributes": attributes({"service.name": agent, "service.instance.id": process})}


def export(*spans, agent="checker", process="p-1", scope="framework"):
    scoped = {"scope": {"name": scope}, "spans": list(spans)}
    return {"resourceSpans": [{"resource": _resource(agent, process), "scopeSpans": [scoped]}]}


def pulse(at, agent="checker", process="p-1"):
    metric = {"name": "tokens", "sum": {"dataPoints": [{"timeUnixNano": str(int(at * 1e9))}]}}
    return {
        "resourceMetrics": [{"resource": _resource(agent, process), "scopeMetrics": [{"metrics": [metric]}]}]
    }


class Trace:
    """Spans in the `gen_ai` convention, each a second long and after the last. `bare` ones have no root."""

    def __init__(self, task="Check the cart.", *, bare=False, at=EVENING):
        self.id, self.root_id = f"{next(_numbers):032x}", "" if bare else f"{next(_numbers):016x}"
        self.began = self.now = at
        self.history = [{"role": "user", "parts": [{"type": "text", "content": task}]}]

    def span(self, values, *, parent=None, id=None, start=None, error=None, name="span"):
        start, self.now = self.now if start is None else start, self.now + 1
        return {
            "traceId": self.id if self.root_id else f"{next(_numbers):032x}",
            "spanId": id or f"{next(_numbers):016x}",
            "parentSpanId": self.root_id if parent is None else parent,
            "name": name,
            "startTimeUnixNano": str(int(start * 1e9)),
            "endTimeUnixNano": str(int((self.now - 0.001) * 1e9)),
            "attributes": attributes(values),
            "status": {"code": 2, "message": error} if error else {},
        }

    def chat(self, text="", *, calls=(), hidden=False, more=None, **options):
        """`calls` are the addresses that it fetches."""
        parts = [{"type": "text", "content": text}] if text else []
        parts += [
            {"type": "tool_call", "id": "call_0", "name": "fetch", "arguments": {"url": each}}
            for each in calls
        ]
        reply = {"role": "assistant", "parts": parts}
        values = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "gpt-4o-mini",
            "gen_ai.response.finish_reasons": ["tool_calls" if calls else "stop"],
            **(
                {}
                if options.get("error")
                else {"gen_ai.usage.input_tokens": 1000, "gen_ai.usage.output_tokens": 20}
            ),
        }
        if not hidden:
            values["gen_ai.input.messages"] = json.dumps(self.history)
        if not (hidden or options.get("error")):
            values["gen_ai.output.messages"] = json.dumps([reply])
            self.history.append(reply)
        return self.span(values | (more or {}), **options)

    def tool(self, url, result="200 OK", *, hidden=False, **options):
        self.answer(result)
        values = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "fetch",
            "gen_ai.tool.call.id": "call_0",
        }
        shown = {"gen_ai.tool.call.arguments": json.dumps({"url": url}), "gen_ai.tool.call.result": result}
        return self.span(values | ({} if hidden else shown), **options)

    def answer(self, result):
        """A tool's result that has no span."""
        part = {"type": "tool_call_response", "id": "call_0", "response": result}
        self.history.append({"role": "tool", "parts": [part]})

    def fetch(self, url, result="200 OK", **options):
        return [self.chat(calls=[url], **options), self.tool(url, result, **options)]

    def root(self, more=None, *, parent="", **options):
        values = {"gen_ai.operation.name": "invoke_agent"} | (more or {})
        return self.span(values, parent=parent, id=self.root_id, start=self.began, **options)


class Standing:
    """The sidecar's follower and the rules, on one virtual clock. It is the follower's host too."""

    name = "host-1"

    def __init__(self, home, config=""):
        self.home, self.config, self.timeline = home, parse_config(config), Timeline(config)
        self._outboxes = {}
        self.start()

    def start(self):
        self.arrivals = Arrivals()
        self.follower = Follower(self, self.arrivals, lambda: self.timeline.now)

    def stop(self):
        self.follower.close()
        self.follower = None

    def post(self, *bodies, encoding=PROTOBUF, headers=None):
        for body in bodies:
            request = Request(
                signal_of(body), {"content-type": encoding} | (headers or {}), encoded(body, encoding)
            )
            self.follower.take(request)

    def send(self, *spans, **options):
        self.post(export(*spans, **options))

    def wait(self, duration, *, pulse_every=0):
        end, pulsed_at = self.timeline.now + Duration.parse(duration), 0
        while self.timeline.now < end:
            self.timeline.wait(min(5, end - self.timeline.now))
            if self.follower:
                self.timeline.sidecar(self.name, SidecarAlive())
                if pulse_every and self.timeline.now - pulsed_at >= pulse_every:
                    self.post(pulse(pulsed_at := self.timeline.now))
                self.follower.look()

    @property
    def runs(self):
        return self.timeline.rows(Run)

    @property
    def run(self):
        (run,) = self.runs
        return run

    @property
    def incidents(self):
        """The kinds of those that need the operator."""
        return sorted(each.kind for each in self.timeline.rows(Incident) if each.is_open)

    @contextmanager
    def outbox(self, agent):
        sender = Sender(Role.AGENT, agent)
        yield (outbox := self._outboxes.setdefault(agent, Outbox(self.home, sender)))
        while unshipped := outbox.oldest_unshipped():
            source, frames, offset = unshipped
            for place, body in unframe(frames):
                assert self.timeline.send(sender, codec.decode(body), source=source, first=place) is None
            outbox.confirm(offset)

    def publish(self, event):
        assert self.timeline.sidecar(self.name, event) is None

    def beat(self, event, agent):
        assert self.timeline.agent(agent, event) is None

    def inbox(self, agent):
        return inbox_of(self.timeline.world, agent).messages

    def close(self):
        if self.follower:
            self.stop()
        for outbox in self._outboxes.values():
            outbox.close()


def exporter(folder, *steps):
    """The command line of a program that takes these steps."""
    (file := folder / f"steps-{next(_numbers)}.json").write_text(json.dumps(steps))
    return [sys.executable, str(PROGRAMS / "exporter.py"), str(file)]
