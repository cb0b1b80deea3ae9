"""An OTLP/HTTP endpoint on a thread of its own, with the specification's responses."""

import asyncio
import hmac
import re
import socket
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from signal import SIG_BLOCK, pthread_sigmask, valid_signals
from typing import Any, Protocol, cast, get_args

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from ops_agents.telemetry.otlp.decoding import MALFORMED_IDS, MAX_BODY_BYTES, TOO_LARGE
from ops_agents.telemetry.otlp.records import Refusal, Refused, Signal
from ops_agents.telemetry.otlp.request import JSON, PROTOBUF, Request, type_of
from ops_agents.telemetry.otlp.responses import Send, respond

MAX_WAITING_BYTES = 2 * MAX_BODY_BYTES  # Of all requests that are being read or wait their turn.
MAX_CONNECTIONS = 256
BEGIN_WITHIN, READ_WITHIN = 5.0, 30.0  # For the headers, and for the body.
_DISCARD_FOR = 5.0  # A sender that is still writing would see a reset connection, and not the refusal.

_EXPORTER = re.compile(r"otel|otlp|opentelemetry", re.IGNORECASE)  # As exporters name themselves.

Receive = Callable[[], Awaitable[Mapping[str, Any]]]


class Recipient(Protocol):
    """Whom a receiver serves. It is given one request at a time."""

    def take(self, request: Request) -> None:
        """Returning acknowledges the request. Raises Refusal."""

    def note_refusal(self, refused: Refused) -> None: ...


class Receiver:
    """Serves `listener` until closed. Paths begin with `prefix`, and with a `token` requests must bear it."""

    def __init__(self, listener: socket.socket, recipient: Recipient, *, prefix: str = "", token: str = ""):
        self._recipient, self._prefix, self._token = recipient, prefix, token
        self._waiting_bytes = self._open_requests = 0
        # Apart from the reading, since a sender that has timed out takes its unread body with it.
        self._worker = ThreadPoolExecutor(1, "ops-otlp")
        config = uvicorn.Config(
            self._serve,
            interface="asgi3",
            http=_Connection,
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

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._worker.shutdown()

    def _run(self, listener: socket.socket) -> None:
        pthread_sigmask(SIG_BLOCK, valid_signals())  # They are the main thread's.
        with listener:
            asyncio.run(self._server.serve([listener]))

    async def _serve(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        body = _Body(receive)
        outcome: int | Refusal
        self._open_requests += 1
        try:
            signal = self._signal_of(scope["method"], scope["path"], headers)
            if outcome := await self._take(signal, headers, body):
                self._worker.submit(self._recipient.note_refusal, Refused(MALFORMED_IDS))
        except Exception as error:
            outcome = error if isinstance(error, Refusal) else Refusal(500, f"the receiver failed: {error!r}")
            is_a_loss = outcome.status != 503 and _is_of_an_exporter(scope, headers)
            self._worker.submit(self._recipient.note_refusal, Refused(str(outcome), is_a_loss))
        finally:
            self._open_requests -= 1
        await respond(send, outcome, is_json=type_of(headers) == JSON)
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
        if type_of(headers) not in (JSON, PROTOBUF):
            raise Refusal(415, f"the Content-Type must be {PROTOBUF} or {JSON}")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise Refusal(413, TOO_LARGE)
        return cast(Signal, name)

    async def _take(self, signal: Signal, headers: dict[str, str], body: "_Body") -> int:
        """Returns how many spans were left out."""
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
            return request.rejected
        except TimeoutError:
            raise Refusal(408, f"the body did not arrive within {READ_WITHIN:g} seconds") from None
        finally:
            chunks.clear()
            self._waiting_bytes -= size


class _Connection(H11Protocol):
    """Uvicorn waits for ever for a first request, and such connections would use up the room."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.loop.call_later(BEGIN_WITHIN, self._close_if_unused)

    def _close_if_unused(self) -> None:
        if self.cycle is None:
            self.transport.close()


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


def _is_of_an_exporter(scope: Mapping[str, Any], headers: Mapping[str, str]) -> bool:
    """And of more than its metrics, which hold no call."""
    is_named = bool(_EXPORTER.search(headers.get("user-agent", "")))
    return scope["method"] == "PRI" or (is_named and not scope["path"].endswith("/metrics"))
