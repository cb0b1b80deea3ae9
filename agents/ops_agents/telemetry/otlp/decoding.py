"""Decodes the body of a request, within limits on its size, its depth and the memory that it would take."""

import re
import zlib
from collections.abc import Iterable, Iterator
from gzip import GzipFile
from io import BytesIO
from typing import Any

import msgspec
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from ops_agents.bounded import PastLimit, checked_json
from ops_agents.telemetry.otlp import json_form
from ops_agents.telemetry.otlp.records import Attributes, Export, RawEvent, RawSpan, Refusal, Signal

MAX_BODY_BYTES = 64 * 2**20  # Packed or unpacked.
MAX_RECORDS = 50_000  # Spans or log records in a request. Exporters send 512.
MAX_RESOURCES = 1000
# A protobuf field of two bytes may take two hundred in memory. Each short one has a byte below 32, for its
# length, and text has few, so counting those bounds the memory before anything is parsed.
MAX_SHORT_FIELDS = 2_000_000

TOO_LARGE = f"the body is larger than the limit of {MAX_BODY_BYTES >> 20} MiB"
MALFORMED_IDS = "a span's ids are malformed: a trace has 32 hex digits, and a span 16"
_FEWER = "send smaller batches (OTEL_BSP_MAX_EXPORT_BATCH_SIZE)"
_FROM_32_UP = bytes(range(32, 256))
_NULL = re.compile(rb'"(?<=\w")\s*:\s*null')
_DELTA = (1, "1", "AGGREGATION_TEMPORALITY_DELTA")
_HAS_REMOTE_PARENT = 0x200
_ERROR = (2, "2", "STATUS_CODE_ERROR")
_IDS = re.compile(r"([0-9a-f]{32}) ([0-9a-f]{16}) ([0-9a-f]{16}|)")
_LATEST = 10**19  # Nanoseconds. No event can carry a later time.

_PROTOBUF: dict[Signal, Any] = {
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
    "metrics": ExportMetricsServiceRequest,
}
_FIELDS = {"traces": ("spans", "spans"), "logs": ("logs", "log_records"), "metrics": ("metrics", "metrics")}
_decode_json = msgspec.json.Decoder(json_form.ExportRequest, strict=False).decode


def unpacked(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "deflate"):
        raise Refusal(415, f"the Content-Encoding {encoding[:40]!r} is not supported: use gzip, or none")
    try:
        if encoding == "gzip":
            whole = GzipFile(fileobj=BytesIO(body)).read(MAX_BODY_BYTES + 1)
        else:
            whole = zlib.decompressobj().decompress(body, MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Refusal(400, f"the body is not valid {encoding}: {error}") from None
    if len(whole) > MAX_BODY_BYTES:
        raise Refusal(413, f"unpacked, {TOO_LARGE}: {_FEWER}")
    return whole


def decode(signal: Signal, body: bytes, *, is_json: bool) -> tuple[list[Export], int]:
    """And the number of spans that are left out, for their malformed ids. Raises Refusal."""
    request = _from_json(signal, body) if is_json else _from_protobuf(signal, body)
    kind, records = _FIELDS[signal]
    resources = _at_most(MAX_RESOURCES, getattr(request, f"resource_{kind}"), "resources")
    parts = [
        (_resource(each), _at_most(MAX_RESOURCES, getattr(each, f"scope_{kind}"), "scopes"))
        for each in resources
    ]
    count = sum(len(getattr(scope, records)) for _, scopes in parts for scope in scopes)
    if count > MAX_RECORDS:
        raise Refusal(413, f"the request has more than the limit of {MAX_RECORDS:,} {kind}: {_FEWER}")
    if signal == "metrics":
        return [Export(resource, measured_at=_latest_pulse(scopes)) for resource, scopes in parts], 0
    if signal == "logs":
        return [Export(resource, logs=_logs(scopes)) for resource, scopes in parts], 0
    malformed = sum(not _ids_of(span) for _, scopes in parts for scope in scopes for span in scope.spans)
    if malformed == count > 0:
        raise Refusal(400, MALFORMED_IDS)
    return [Export(resource, spans=_spans(scopes)) for resource, scopes in parts], malformed


def _from_json(signal: Signal, body: bytes) -> Any:
    try:
        # A null stands for an absent field, so its key is made one that nothing reads.
        request = _decode_json(_NULL.sub(b'_":0', checked_json(body, MAX_BODY_BYTES)))
    except PastLimit as error:
        raise Refusal(400, f"the JSON is refused, since {error}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Refusal(400, f"the body is not valid OTLP JSON: {error}") from None
    for other, (kind, _) in _FIELDS.items():
        if other != signal and getattr(request, f"resource_{kind}"):
            raise Refusal(400, f"the body has {kind}, which belong at /v1/{other}")
    return request


def _from_protobuf(signal: Signal, body: bytes) -> Any:
    if len(body) > MAX_SHORT_FIELDS and len(body.translate(None, _FROM_32_UP)) > MAX_SHORT_FIELDS:
        raise Refusal(
            413, f"the body has too many fields; the limit is {MAX_SHORT_FIELDS:,} bytes below 32: {_FEWER}"
        )
    try:
        return _PROTOBUF[signal].FromString(body)
    except DecodeError as error:
        is_deep = "depth" in str(error).lower()
        cause = (
            "is nested too deeply: the limit is 100 levels" if is_deep else f"is not valid protobuf: {error}"
        )
        raise Refusal(400, f"the body {cause}") from None


def _at_most(limit: int, items: Any, what: str) -> Any:
    if len(items) > limit:
        raise Refusal(413, f"the request has more than the limit of {limit:,} {what}")
    return items


def _resource(owner: Any) -> Attributes:
    return _attributes(owner.resource.attributes) if owner.resource else {}


def _spans(scopes: Iterable[Any]) -> Iterator[RawSpan]:
    for scoped in scopes:
        scope = scoped.scope.name[:200] if scoped.scope else ""
        for span in scoped.spans:
            if not (ids := _ids_of(span)):
                continue
            (trace, id, parent), status = ids.groups(), span.status
            yield RawSpan(
                trace,
                id,
                parent if parent.strip("0") and not span.flags & _HAS_REMOTE_PARENT else "",
                span.name,
                scope,
                _seconds(span.start_time_unix_nano),
                _seconds(span.end_time_unix_nano),
                _attributes(span.attributes),
                [RawEvent(each.name, _attributes(each.attributes)) for each in span.events],
                status.message if status and status.code in _ERROR else None,
                span.dropped_attributes_count > 0,
            )


def _ids_of(span: Any) -> re.Match[str] | None:
    return _IDS.fullmatch(f"{_hex(span.trace_id)} {_hex(span.span_id)} {_hex(span.parent_span_id)}")


def _logs(scopes: Iterable[Any]) -> Iterator[RawEvent]:
    for scoped in scopes:
        for log in scoped.log_records:
            fields, body = _attributes(log.attributes), _value(log.body)
            name = log.event_name or str(fields.get("event.name", ""))
            fields |= body if isinstance(body, dict) else {}
            yield RawEvent(name, fields, _hex(log.trace_id), _hex(log.span_id))


def _latest_pulse(scopes: Iterable[Any]) -> float:
    """Deltas are sent only while something happens, so they show no pulse."""
    times = [
        _seconds(data.data_points[0].time_unix_nano)
        for scoped in scopes
        for metric in scoped.metrics
        for data in (metric.sum, metric.gauge, metric.histogram, metric.exponential_histogram)
        if data and data.data_points and getattr(data, "aggregation_temporality", 0) not in _DELTA
    ]
    return max(times, default=0)


def _attributes(pairs: Iterable[Any]) -> Attributes:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: Any) -> Any:
    match kind := value and value.WhichOneof("value"):
        case None | "bytes_value":
            return None
        case "array_value":
            return [_value(each) for each in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
    return getattr(value, kind)


def _hex(id: bytes | str) -> str:
    return id.hex() if isinstance(id, bytes) else id.lower()


def _seconds(nanoseconds: float) -> float:
    return nanoseconds / 1e9 if 0 < nanoseconds < _LATEST else 0
