"""A receiver that keeps what a producer sends as OTLP JSON, with nothing of this machine in it."""

import base64
import json
import platform
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.clis.scrubbing import NIGHT
from tests.producers.producers import FOLDER

_MESSAGES = {
    "/v1/traces": ExportTraceServiceRequest,
    "/v1/metrics": ExportMetricsServiceRequest,
    "/v1/logs": ExportLogsServiceRequest,
}
_IDS = {"traceId", "spanId", "parentSpanId"}  # OTLP has them in hex, and protobuf's own JSON in base64.
_HOST = {"host.name": "host", "host.id": "0" * 32, "process.owner": "user"}


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.received = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def requests(self, stage):
        return [
            {"after_seconds": round(at - self.received[0][0], 2), "path": path}
            | {"body": _decoded(_MESSAGES[path].FromString(body), stage)}
            for at, path, body in self.received
        ]


def _decoded(message, stage):
    text = json.dumps(MessageToDict(message, use_integers_for_enums=True))
    stand_ins = {stage.folder: NIGHT, FOLDER: "/producers", sys.base_prefix + "/lib": "/python/lib"}
    for real, stand_in in (stand_ins | {platform.release(): "6.0"}).items():
        text = text.replace(str(real), stand_in)
    return json.loads(text, object_hook=_mended)


def _mended(fields):
    if isinstance(key := fields.get("key"), str) and key in _HOST:
        fields["value"] = {"stringValue": _HOST[key]}
    return fields | {name: base64.b64decode(fields[name]).hex() for name in _IDS & fields.keys()}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = self.headers["Content-Length"]
        body = self.rfile.read(int(length)) if length else b"".join(self._chunks())
        self.server.received.append((time.monotonic(), self.path, body))
        self.send_response(200)
        self.send_header("Content-Type", "application/x-protobuf")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def _chunks(self):
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size + 2)[:size]
        self.rfile.readline()

    def log_message(self, *args):
        pass
