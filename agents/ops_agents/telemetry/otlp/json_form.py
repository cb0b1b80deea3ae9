"""OTLP's JSON form, with the field names of the protobuf classes, so that one reader serves both.

Protobuf's own JSON parser takes the hexadecimal ids for base64, and is far slower.
"""

import msgspec


class _Message(msgspec.Struct, rename="camel", gc=False):
    pass


class AnyValue(_Message):
    string_value: str | None = None
    bool_value: bool | None = None
    int_value: int | None = None
    double_value: float | None = None
    array_value: "ArrayValue | None" = None
    kvlist_value: "KeyValueList | None" = None

    def WhichOneof(self, _group: str) -> str | None:
        return next((name for name in self.__struct_fields__ if getattr(self, name) is not None), None)


class ArrayValue(_Message):
    values: tuple[AnyValue, ...] = ()


class KeyValue(_Message):
    key: str = ""
    value: AnyValue | None = None


class KeyValueList(_Message):
    values: tuple[KeyValue, ...] = ()


class Resource(_Message):
    attributes: tuple[KeyValue, ...] = ()


class Scope(_Message):
    name: str = ""


class Status(_Message):
    code: int | str = 0  # Some senders spell it out.
    message: str = ""


class SpanEvent(_Message):
    name: str = ""
    attributes: tuple[KeyValue, ...] = ()


class Span(_Message):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str = ""
    flags: int = 0
    name: str = ""
    start_time_unix_nano: int | float = 0
    end_time_unix_nano: int | float = 0
    attributes: tuple[KeyValue, ...] = ()
    dropped_attributes_count: int = 0
    events: tuple[SpanEvent, ...] = ()
    status: Status | None = None


class LogRecord(_Message):
    trace_id: str = ""
    span_id: str = ""
    event_name: str = ""
    body: AnyValue | None = None
    attributes: tuple[KeyValue, ...] = ()


class Point(_Message):
    time_unix_nano: int | float = 0


class Points(_Message):
    data_points: tuple[Point, ...] = ()
    aggregation_temporality: int | str = 0


class Metric(_Message):
    gauge: Points | None = None
    sum: Points | None = None
    histogram: Points | None = None
    exponential_histogram: Points | None = None


class Scoped(_Message):
    scope: Scope | None = None
    spans: tuple[Span, ...] = ()
    log_records: tuple[LogRecord, ...] = ()
    metrics: tuple[Metric, ...] = ()


class OfResource(_Message):
    resource: Resource | None = None
    scope_spans: tuple[Scoped, ...] = ()
    scope_logs: tuple[Scoped, ...] = ()
    scope_metrics: tuple[Scoped, ...] = ()


class ExportRequest(_Message):
    """Of any signal."""

    resource_spans: tuple[OfResource, ...] = ()
    resource_logs: tuple[OfResource, ...] = ()
    resource_metrics: tuple[OfResource, ...] = ()
