"""The process that sends a wrapped command's telemetry on. It prints its first trouble, for the wrapper."""

import asyncio
import os
import ssl
import sys
import time
from contextlib import suppress

import httpx
import msgspec

from ops_agents.telemetry.forwarding import Parcel
from ops_agents.telemetry.variables import Destination

MAX_WAITING_BYTES = 256 * 2**20
TRIES_FOR = 300.0  # For one request, while the command runs.
LINGERS_FOR = 60.0  # After the wrapper has gone.
_AT_ONCE = 4
_TIMEOUT = 30.0
_LONGEST_PAUSE = 15.0
_RETRYABLE = (429, 502, 503, 504)  # As the specification lists them.


class Forwarder:
    def __init__(self) -> None:
        self._clients: dict[Destination, httpx.AsyncClient] = {}
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._waiting_bytes = 0
        self._has_complained = False

    async def run(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as limit, asyncio.TaskGroup() as tasks:
                while parcel := await asyncio.to_thread(_read_parcel):
                    if self._waiting_bytes + len(parcel.body) > MAX_WAITING_BYTES:
                        self._complain(f"more than {MAX_WAITING_BYTES >> 20} MiB were waiting for it")
                    else:
                        self._waiting_bytes += len(parcel.body)
                        tasks.create_task(self._deliver(parcel))
                limit.reschedule(asyncio.get_running_loop().time() + LINGERS_FOR)

    async def _deliver(self, parcel: Parcel) -> None:
        deadline, pause = time.monotonic() + TRIES_FOR, 0.5
        while await self._is_to_be_retried(parcel) and time.monotonic() < deadline:
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)
        self._waiting_bytes -= len(parcel.body)

    async def _is_to_be_retried(self, parcel: Parcel) -> bool:
        to = parcel.to
        headers = [(name.encode(), value.encode("latin-1")) for name, value in parcel.headers.items()]
        try:
            async with self._turns:
                answer = await self._client(to).post(to.url, content=parcel.body, headers=headers)
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            self._complain(f"{type(error).__name__}: {error}")
            return isinstance(error, httpx.NetworkError | httpx.TimeoutException | httpx.RemoteProtocolError)
        if not answer.is_success:
            self._complain(f"it answered {answer.status_code} {answer.reason_phrase}")
        return answer.status_code in _RETRYABLE

    def _client(self, to: Destination) -> httpx.AsyncClient:
        if to not in self._clients:
            trust = (
                ssl.create_default_context(cafile=to.certificate)
                if to.certificate
                else httpx.create_ssl_context()
            )
            if to.client_certificate:
                trust.load_cert_chain(to.client_certificate, to.client_key or None)
            self._clients[to] = httpx.AsyncClient(verify=trust, timeout=_TIMEOUT, follow_redirects=True)
        return self._clients[to]

    def _complain(self, trouble: str) -> None:
        if not self._has_complained:
            self._has_complained = True
            with suppress(OSError):  # The wrapper may be gone.
                os.write(1, trouble[:300].encode(errors="replace"))


def _read_parcel() -> Parcel | None:
    """None at the end, also in the middle of one, as when the wrapper was killed."""
    size = int.from_bytes(sys.stdin.buffer.read(4))
    with suppress(msgspec.DecodeError):
        return msgspec.msgpack.decode(sys.stdin.buffer.read(size), type=Parcel)
    return None


if __name__ == "__main__":
    asyncio.run(Forwarder().run())
