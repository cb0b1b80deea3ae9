"""The gateway itself: it answers the command, passes its requests on, and reads them for the wrapper."""

import os
import pickle
import socket
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

import psutil

from ops_agents.intake import Intake
from ops_agents.telemetry.batches import batches_in
from ops_agents.telemetry.gateway.forwarder import Forwarder
from ops_agents.telemetry.gateway.handle import Orders
from ops_agents.telemetry.otlp.receiver import Receiver
from ops_agents.telemetry.otlp.records import Refused
from ops_agents.telemetry.otlp.request import Request
from ops_bus.config.file import config_or_defaults

WAITS_FOR_WRAPPER = 0.5  # To have a request's turns in the outbox. A wrapper that is slower gets them later.
LINGERS_FOR = 60.0  # For the user's endpoint, after the run.
MAX_UNREAD_BYTES = 256 * 2**20  # For a frozen wrapper.
_LAST_REQUESTS, _LAST_FORWARDS = 5.0, 0.4


class Gateway:
    def __init__(self, wrapper: Connection, listener: socket.socket) -> None:
        orders: Orders = wrapper.recv()
        self._wrapper, self._intake = wrapper, Intake(config_or_defaults(orders.home.config))
        self._forwarder = Forwarder(orders.destinations)
        self._unread: SimpleQueue[bytes] = SimpleQueue()
        self._progress = threading.Condition()
        self._untaken = self._unread_bytes = 0
        self._command: psutil.Process | None = None
        threading.Thread(target=self._write, daemon=True).start()
        self._receiver = Receiver(listener, self, prefix=orders.prefix)

    def take(self, request: Request) -> None:
        self._forwarder.send(request)
        batches = batches_in(request, self._intake)
        with self._progress:
            if self._unread_bytes > MAX_UNREAD_BYTES:
                return self.note_refusal(Refused("the wrapper had stopped reading", is_a_loss=True))
            self._untaken += 1
            self._tell(batches)
            # One wait is enough to find that it is behind.
            self._progress.wait_for(lambda: self._untaken != 1, WAITS_FOR_WRAPPER)
        return None

    def note_refusal(self, refused: Refused) -> None:
        self._tell(refused)

    def serve(self) -> None:
        try:
            while (word := self._wrapper.recv()) != "close":
                self._obey(word)
            self._tell(self._forwarder.finish(_LAST_FORWARDS))
        except (EOFError, OSError):
            self._outlive_wrapper()
        self._receiver.close()
        self._forwarder.finish(LINGERS_FOR)

    def _obey(self, word: object) -> None:
        if isinstance(word, int):
            with suppress(psutil.Error):
                self._command = psutil.Process(word)
        elif word == "taken":
            with self._progress:
                self._untaken -= 1
                self._progress.notify()
        else:
            threading.Thread(target=self._flush, daemon=True).start()

    def _flush(self) -> None:
        self._receiver.await_requests(_LAST_REQUESTS)
        self._tell("")

    def _outlive_wrapper(self) -> None:
        with suppress(psutil.Error):
            while (
                self._command
                and self._command.is_running()
                and self._command.status() != psutil.STATUS_ZOMBIE
            ):
                time.sleep(0.2)

    def _tell(self, news: object) -> None:
        with self._progress:
            self._unread.put(data := pickle.dumps(news))
            self._unread_bytes += len(data)

    def _write(self) -> None:
        while data := self._unread.get():
            with suppress(OSError):
                self._wrapper.send_bytes(data)
            with self._progress:
                self._unread_bytes -= len(data)


if __name__ == "__main__":
    Gateway(Connection(int(sys.argv[1])), socket.socket(fileno=int(sys.argv[2]))).serve()
    os._exit(0)  # Python would wait for the forwarder's threads.
