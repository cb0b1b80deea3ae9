"""Passes requests on to the endpoint that the user already had, without holding their sender up.

What is still unsent when the wrapper exits is lost if its container or systemd unit ends with it.
"""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

import requests

from ops_agents.telemetry.gateway.variables import Destination
from ops_agents.telemetry.otlp.records import Signal
from ops_agents.telemetry.otlp.request import Request

MAX_WAITING_BYTES = 256 * 2**20
TRIES_FOR = 300.0  # For one request.
_AT_ONCE = 4
_TIMEOUT, _LONGEST_PAUSE = 30.0, 15.0
_RETRYABLE = (429, 502, 503, 504)  # As the specification lists them.
_OF_ONE_HOP = ("host", "connection", "content-length", "transfer-encoding", "keep-alive", "expect", "te")
_IF_GRPC = "it does not speak HTTP/1; if it takes gRPC, set OTEL_EXPORTER_OTLP_PROTOCOL=grpc"


class Forwarder:
    def __init__(self, destinations: Mapping[Signal, Destination]) -> None:
        self._destinations = destinations
        self._senders, self._lock = ThreadPoolExecutor(_AT_ONCE), threading.Lock()
        self._waiting: dict[Future[None], int] = {}  # With their sizes.
        self._loss = self._setback = ""
        # Proxies apply as they did: Python's exporter has such a session, and Node's knows none.
        self._by_proxy, self._direct = requests.Session(), requests.Session()
        self._direct.trust_env = False

    def send(self, request: Request) -> None:
        if (to := self._destinations.get(request.signal)) is None:
            return
        with self._lock:
            self._waiting = {each: size for each, size in self._waiting.items() if not each.done()}
            if sum(self._waiting.values()) + len(request.body) > MAX_WAITING_BYTES:
                self._loss = f"more than {MAX_WAITING_BYTES >> 20} MiB were waiting for it"
            else:
                self._waiting[self._senders.submit(self._deliver, to, request)] = len(request.body)

    def finish(self, within: float) -> str:
        """Waits for what is unsent. Returns why something was lost or is held up, or nothing."""
        with self._lock:
            waiting = list(self._waiting)
        unsent = wait(waiting, within).not_done
        return self._loss or (self._setback if unsent else "")

    def _deliver(self, to: Destination, request: Request) -> None:
        headers = {name: value for name, value in request.headers.items() if name not in _OF_ONE_HOP}
        deadline, pause = time.monotonic() + TRIES_FOR, 0.5
        while True:
            trouble, may_pass = self._post(to, headers, request.body)
            self._setback = trouble
            if not (may_pass and time.monotonic() < deadline):
                self._loss = self._loss or trouble
                return
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _post(self, to: Destination, headers: dict[str, str], body: bytes) -> tuple[str, bool]:
        """What went wrong, and whether another try may do better."""
        identity = (to.client_certificate, to.client_key) if to.client_key else to.client_certificate or None
        session = self._direct if "JavaScript" in headers.get("user-agent", "") else self._by_proxy
        try:
            answer = session.post(
                to.url, body, headers=headers, timeout=_TIMEOUT, verify=to.certificate or True, cert=identity
            )
        except Exception as error:  # In a thread, any other would pass unseen.
            if "BadStatusLine" in str(error):
                return _IF_GRPC, False
            # Its words may hold a key from the address.
            return type(error).__name__, isinstance(error, requests.ConnectionError | requests.Timeout)
        trouble = "" if answer.ok else f"it answered {answer.status_code} {answer.reason}"
        return trouble, answer.status_code in _RETRYABLE
