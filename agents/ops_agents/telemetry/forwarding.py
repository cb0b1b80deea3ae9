"""Passes a wrapped command's requests on to the endpoint that the user already had.

A process of its own sends them, so a slow endpoint holds up neither the command nor the wrapper's exit.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from queue import SimpleQueue

import msgspec

from ops_agents.legs import joining
from ops_agents.telemetry.otlp.records import Signal
from ops_agents.telemetry.variables import Destination

COUNTED = "ops-console-counted"  # A header: a wrapper has read this, so no receiver of ours is to again.
PROCESS = (sys.executable, "-P", "-m", "ops_agents.telemetry.forwarder")
_OF_ONE_HOP = ("host", "connection", "content-length", "transfer-encoding", "keep-alive", "expect", "te")


class Parcel(msgspec.Struct):
    """One request. Its headers may hold a key, so it travels by a pipe."""

    to: Destination
    headers: dict[str, str]
    body: bytes


class Forwarding:
    """The wrapper's end. Raises OSError."""

    def __init__(self, destinations: Mapping[Signal, Destination]) -> None:
        self._destinations = destinations
        self._queue: SimpleQueue[bytes | None] = SimpleQueue()
        self._process = subprocess.Popen(
            PROCESS,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=joining.detached(),
            start_new_session=True,
        )
        self._writer = threading.Thread(target=self._write, name="ops-forward", daemon=True)
        self._writer.start()

    def send(self, signal: Signal, headers: Mapping[str, str], body: bytes) -> None:
        if to := self._destinations.get(signal):
            kept = {name: value for name, value in headers.items() if name not in _OF_ONE_HOP}
            self._queue.put(msgspec.msgpack.encode(Parcel(to, kept | {COUNTED: "1"}, body)))

    def close(self, within: float) -> str:
        """Returns what has gone wrong so far, or nothing. What is still unsent follows after our exit."""
        self._queue.put(None)
        self._writer.join(10)  # The other end only has to read it.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(within)
        assert self._process.stdout
        with self._process.stdout as said:
            os.set_blocking(said.fileno(), False)
            trouble = (said.read() or b"").decode(errors="replace").strip()
        return trouble or (
            f"its sender ended with status {status}" if (status := self._process.returncode) else ""
        )

    def _write(self) -> None:
        assert self._process.stdin
        for parcel in iter(self._queue.get, None):
            with suppress(OSError):
                self._process.stdin.write(len(parcel).to_bytes(4) + parcel)
                self._process.stdin.flush()
        with suppress(OSError):
            self._process.stdin.close()
