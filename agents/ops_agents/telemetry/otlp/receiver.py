"""An OTLP/HTTP endpoint on a thread of its own, with the specification's responses."""

import asyncio
import hmac
import signal
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, cast, get_args

import msgspec
import uvicorn
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess

from ops_agents.telemetry.otlp.decoding import MAX_BODY_BYTES, TOO_LARGE, decode, unpacked
from ops_agents.telemetry.otlp.records import Export, Refusal, Signal

MAX_WAITING_BYTES = 2 * MAX_BODY_BYTES  # Of all requests that are being read or wait their turn.
MAX_CONNECTIONS = 256
READ_WITHIN = 30.0
_DISCARD_FOR = 5.0  # A sender that is still writing would see a reset connection, and not the refusal.

JSON, PROTOBUF = "application/json", "application/x-protobuf"
_RPC_CODES = {401: 16, 403: 7, 404: 5, 405: 12, 408: 4, 413: 8, 415: 12, 500: 13, 503: 14}
_INVALID_ARGUMENT = 3
_ADVICE = {401: {"www-authenticate": "Bearer"}, 405: {"allow": "POST"}, 503: {"retry-after": "1"}}

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Any], Awaitable[None]]


class Request(NamedTuple):
    """As it came, with its headers' names in lower case."""

    signal: Signal
    headers: dict[str, str]
    body: bytes

    def exports(self) -> list[Export]:
        """Raises Refusal."""
        body = unpacked(self.body, self.headers.get("content-encoding", "").lower())
        return decode(self.signal, body, is_json=_type_of(self.headers) == JSON)


class Recipient(Protocol):
    """Whom a receiver serves. It is given one request at a time."""

    def prepare(self) -> None:
        """Loads what would hold up the first request."""

    def take(self, request: Request) -> None:
        """Returning acknowledges the request. Raises Refusal."""

    def note_refusal(self, cause: str) -> None: ...


class Receiver:
    """Serves `listener` until closed. Paths begin with `prefix`, and with a `token` requests must bear it."""

    def __init__(self, listener: socket.socket, recipient: Recipient, *, prefix: str = "", token: str = ""):
        self._recipient, self._prefix, self._token = recipient, prefix, token
        self._waiting_bytes = self._open_requests = 0
        # Apart from the reading, since a sender that has timed out takes its unread body with it.
        self._worker = ThreadPoolExecutor(1, "ops-otlp")
        self._worker.submit(recipient.prepare)
        config = uvicorn.Config(
            self._serve,
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            limit_concurrency=MAX_CONNECTIONS,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._run, args=(listener,), name="ops-otlp", daemon=True)
        self._thread.start()

    def await_requests(self, within: float) -> None:
        """Until those that have begun are answered."""
        deadline = time.monotonic() + within
        while self._open_requests and time.monotonic() < deadline:
            time.sleep(0.005)

    def close(self, *, wait: bool) -> None:
        self._server.should_exit = True
        if wait:
            self._thread.join()
            self._worker.shutdown()

    def _run(self, listener: socket.socket) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # They are the main thread's.
        with listener:
            asyncio.run(self._server.serve([listener]))

    async def _serve(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        body, refusal = _Body(receive), None
        self._open_requests += 1
        try:
            await self._take(self._signal_of(scope["method"], scope["path"], headers), headers, body)
        except Exception as error:
            refusal = error if isinstance(error, Refusal) else Refusal(500, f"the receiver failed: {error!r}")
            self._worker.submit(self._recipient.note_refusal, str(refusal))
        finally:
            self._open_requests -= 1
        await _respond(send, refusal, is_json=_type_of(headers) == JSON)
        await body.discard()
        await send({"type": "http.response.body"})

    def _signal_of(self, method: str, path: str, headers: Mapping[str, str]) -> Signal:
        """Raises Refusal for what can be refused without its body."""
        if method == "PRI":  # The opening of HTTP/2.
            raise Refusal(400, "gRPC is not served: set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
        scheme, _, given = headers.get("authorization", "").replace("%20", " ").partition(" ")
        is_known = scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), self._token.encode())
        if self._token and not is_known:
            raise Refusal(401, "the token is missing or wrong: send the header Authorization: Bearer TOKEN")
        if "origin" in headers:
            raise Refusal(403, "requests from web pages are not taken")
        start, _, name = path.replace("//", "/").rpartition("/v1/")
        if start != self._prefix or name not in get_args(Signal):
            raise Refusal(404, "the path is none of /v1/traces, /v1/logs and /v1/metrics")
        if method != "POST":
            raise Refusal(405, "the method must be POST")
        if _type_of(headers) not in (JSON, PROTOBUF):
            raise Refusal(415, f"the Content-Type must be {PROTOBUF} or {JSON}")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise Refusal(413, TOO_LARGE)
        return cast(Signal, name)

    async def _take(self, signal: Signal, headers: dict[str, str], body: "_Body") -> None:
        chunks, size = [], 0
        try:
            async with asyncio.timeout(READ_WITHIN):
                while not body.is_read:
                    chunks.append(chunk := await body.read())
                    size, self._waiting_bytes = size + len(chunk), self._waiting_bytes + len(chunk)
                    if size > MAX_BODY_BYTES:
                        raise Refusal(413, TOO_LARGE)
                    if self._waiting_bytes > MAX_WAITING_BYTES:
                        raise Refusal(503, f"{MAX_WAITING_BYTES >> 20} MiB of requests are waiting already")
            request = Request(signal, headers, b"".join(chunks))
            chunks.clear()
            await asyncio.wrap_future(self._worker.submit(self._recipient.take, request))
        except TimeoutError:
            raise Refusal(408, f"the body did not arrive within {READ_WITHIN:g} seconds") from None
        finally:
            chunks.clear()
            self._waiting_bytes -= size


class _Body:
    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self.is_read = False

    async def read(self) -> bytes:
        message = await self._receive()
        self.is_read = not message.get("more_body")
        if message["type"] == "http.disconnect":
            raise Refusal(400, "the sender hung up before its body was read; is its timeout too short?")
        return cast(bytes, message["body"])

    async def discard(self) -> None:
        with suppress(TimeoutError, Refusal):
            async with asyncio.timeout(_DISCARD_FOR):
                while not self.is_read:
                    await self.read()


def _type_of(headers: Mapping[str, str]) -> str:
    return headers.get("content-type", "").partition(";")[0].strip().lower()


async def _respond(send: Send, refusal: Refusal | None, *, is_json: bool) -> None:
    status, body = 200, b"{}" if is_json else b""
    if refusal:
        status, cause = refusal.status, str(refusal)[:500]
        code = _RPC_CODES.get(status, _INVALID_ARGUMENT)
        # On the wire this is a google.rpc.Status, which would take another package.
        as_protobuf = ExportTracePartialSuccess(rejected_spans=code, error_message=cause).SerializeToString()
        body = msgspec.json.encode({"code": code, "message": cause}) if is_json else as_protobuf
    headers = {"content-type": JSON if is_json else PROTOBUF, "content-length": str(len(body))}
    headers |= {"connection": "close", **_ADVICE.get(status, {})}  # Idle exporters must not use up the room.
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})
    await send({"type": "http.response.body", "body": body, "more_body": True})
