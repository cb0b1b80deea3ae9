"""Decodes the body of a request, within limits on its size, its depth and the memory that it would take."""

import re
import zlib
from collections.abc import Iterable, Iterator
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
_FEWER = "send smaller batches (OTEL_BSP_MAX_EXPORT_BATCH_SIZE)"
_FROM_32_UP = bytes(range(32, 256))
_GZIP_OR_DEFLATE = 32 + zlib.MAX_WBITS
_HAS_REMOTE_PARENT = 0x200
_ERROR = (2, "2", "STATUS_CODE_ERROR")
_IDS = re.compile(r"[0-9a-f]{32} [0-9a-f]{16} (?:[0-9a-f]{16})?")
_LATEST = 10**19  # Nanoseconds. No event can carry a later time.

_PROTOBUF: dict[Signal, Any] = {
    "traces": ExportTraceServiceRequest,
    "logs": ExportLogsServiceRequest,
    "metrics": ExportMetricsServiceRequest,
}
_decode_json = msgspec.json.Decoder(json_form.ExportRequest, strict=False).decode


def unpacked(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "deflate"):
        raise Refusal(415, f"the Content-Encoding {encoding[:40]!r} is not supported: use gzip, or none")
    stream = zlib.decompressobj(_GZIP_OR_DEFLATE)
    try:
        whole = stream.decompress(body, MAX_BODY_BYTES + 1)
    except zlib.error as error:
        raise Refusal(400, f"the body is not valid {encoding}: {error}") from None
    if len(whole) > MAX_BODY_BYTES:
        raise Refusal(413, f"unpacked, {TOO_LARGE}: {_FEWER}")
    if not stream.eof or stream.unused_data:
        raise Refusal(400, f"the body is not one whole {encoding} stream")
    return whole


def decode(signal: Signal, body: bytes, *, is_json: bool) -> list[Export]:
    """Raises Refusal."""
    request = _from_json(body) if is_json else _from_protobuf(signal, body)
    if signal == "metrics":
        return [
            Export(_resource(each), measured_at=_latest_point(each.scope_metrics))
            for each in _at_most(MAX_RESOURCES, request.resource_metrics, "resources")
        ]
    kind, records = ("spans", "spans") if signal == "traces" else ("logs", "log_records")
    resources = _at_most(MAX_RESOURCES, getattr(request, f"resource_{kind}"), "resources")
    scopes = [_at_most(MAX_RESOURCES, getattr(each, f"scope_{kind}"), "scopes") for each in resources]
    if sum(len(getattr(scope, records)) for own in scopes for scope in own) > MAX_RECORDS:
        raise Refusal(413, f"the request has more than the limit of {MAX_RECORDS:,} {kind}: {_FEWER}")
    return [
        Export(_resource(each), spans=_spans(own))
        if signal == "traces"
        else Export(_resource(each), logs=_logs(own))
        for each, own in zip(resources, scopes, strict=True)
    ]


def _from_json(body: bytes) -> Any:
    try:
        return _decode_json(checked_json(body, MAX_BODY_BYTES))
    except PastLimit as error:
        raise Refusal(400, f"the JSON is refused, since {error}") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Refusal(400, f"the body is not valid OTLP JSON: {error}") from None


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
            trace, id, parent = map(_hex, (span.trace_id, span.span_id, span.parent_span_id))
            if not _IDS.fullmatch(f"{trace} {id} {parent}"):
                raise Refusal(400, "a span's ids are malformed: a trace has 32 hex digits, and a span 16")
            status = span.status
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


def _logs(scopes: Iterable[Any]) -> Iterator[RawEvent]:
    for scoped in scopes:
        for log in scoped.log_records:
            fields, body = _attributes(log.attributes), _value(log.body)
            name = log.event_name or str(fields.get("event.name", ""))
            fields |= body if isinstance(body, dict) else {}
            yield RawEvent(name, fields, _hex(log.trace_id), _hex(log.span_id))


def _latest_point(scopes: Iterable[Any]) -> float:
    metrics = (metric for scoped in scopes for metric in scoped.metrics)
    series = (
        data
        for each in metrics
        for data in (each.sum, each.gauge, each.histogram, each.exponential_histogram)
    )
    return max(
        (_seconds(data.data_points[0].time_unix_nano) for data in series if data and data.data_points),
        default=0,
    )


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


def _hex(id: bytes | str | None) -> str:
    return id.hex() if isinstance(id, bytes) else (id or "").lower()


def _seconds(nanoseconds: float) -> float:
    return nanoseconds / 1e9 if 0 < nanoseconds < _LATEST else 0
