"""The specification's responses, in the encoding of their request."""

from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTracePartialSuccess,
    ExportTraceServiceResponse,
)

from ops_agents.telemetry.otlp.decoding import MALFORMED_IDS
from ops_agents.telemetry.otlp.records import Refusal
from ops_agents.telemetry.otlp.request import JSON, PROTOBUF

Send = Callable[[Any], Awaitable[None]]

_RPC_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 405: 12, 408: 4, 413: 8, 415: 12, 500: 13, 503: 14}
_ADVICE = {401: {"www-authenticate": "Bearer"}, 405: {"allow": "POST"}, 503: {"retry-after": "1"}}
_LONGEST_CAUSE = 500


async def respond(send: Send, outcome: int | Refusal, *, is_json: bool) -> None:
    """`outcome` is a refusal, or how many spans were left out. The response is whole, but not closed."""
    if isinstance(outcome, Refusal):
        status, body = outcome.status, _status(outcome, is_json)
    else:
        status, body = 200, _success(outcome, is_json)
    headers = {"content-type": JSON if is_json else PROTOBUF, "content-length": str(len(body))}
    headers |= {"connection": "close", **_ADVICE.get(status, {})}  # Idle exporters must not use up the room.
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body, "more_body": True})


def _success(rejected: int, is_json: bool) -> bytes:
    if not rejected:
        return b"{}" if is_json else b""
    if is_json:
        return msgspec.json.encode(
            {"partialSuccess": {"rejectedSpans": str(rejected), "errorMessage": MALFORMED_IDS}}
        )
    partial = ExportTracePartialSuccess(rejected_spans=rejected, error_message=MALFORMED_IDS)
    return ExportTraceServiceResponse(partial_success=partial).SerializeToString()


def _status(refusal: Refusal, is_json: bool) -> bytes:
    code, cause = _RPC_CODES[refusal.status], str(refusal)[:_LONGEST_CAUSE]
    if is_json:
        return msgspec.json.encode({"code": code, "message": cause})
    # On the wire this is a google.rpc.Status, which would take another package.
    return ExportTracePartialSuccess(rejected_spans=code, error_message=cause).SerializeToString()
