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
from msgspec.structs import replace

from ops_agents.intake import Intake
from ops_agents.keeper.environments import variables_of
from ops_agents.telemetry.batches import COUNTED, batches_in, mark_of
from ops_agents.telemetry.gateway.forwarder import Forwarder
from ops_agents.telemetry.gateway.handle import Orders
from ops_agents.telemetry.gateway.variables import ENDPOINT
from ops_agents.telemetry.otlp.receiver import Receiver
from ops_agents.telemetry.otlp.records import Refused
from ops_agents.telemetry.otlp.request import Request
from ops_bus.config.file import config_or_defaults

WAITS_FOR_WRAPPER = 0.5  # To have a request's turns in the outbox. A wrapper that is slower gets them later.
LINGERS_FOR = 60.0  # For the user's endpoint, after the run.
MAX_UNREAD_BYTES = 256 * 2**20  # For a frozen wrapper.
IDLES_FOR = 3600.0  # For a process that the command has left behind, and that sends nothing.
_LAST_REQUESTS, _LOOK_EVERY = 5.0, 0.5


class Gateway:
    def __init__(self, wrapper: Connection, listener: socket.socket) -> None:
        orders: Orders = wrapper.recv()
        self._orders, self._has_wrapper, self._heard_at = orders, True, time.monotonic()
        self._wrapper, self._intake = wrapper, Intake(config_or_defaults(orders.home.config))
        self._forwarder = Forwarder(orders.destinations)
        self._unread: SimpleQueue[bytes] = SimpleQueue()
        self._progress = threading.Condition()
        self._untaken = self._unread_bytes = 0
        self._command: psutil.Process | None = None
        threading.Thread(target=self._write, daemon=True).start()
        self._receiver = Receiver(listener, self, prefix=orders.prefix)

    def take(self, request: Request) -> None:
        self._heard_at = time.monotonic()
        if not self._has_wrapper:
            return self._forwarder.send(request)
        self._forwarder.send(
            replace(request, headers=request.headers | {COUNTED: mark_of(self._orders.home)})
        )
        batches = batches_in(request, self._orders.home, self._intake)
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
        with suppress(EOFError, OSError):
            while (word := self._wrapper.recv()) != "close":
                self._obey(word)
            self._tell(self._forwarder.finish(self._orders.last_forwards))
        self._has_wrapper, self._heard_at = False, time.monotonic()
        while senders := self._senders_left():
            while any(map(_is_running, senders)) and not self._is_idle():
                time.sleep(_LOOK_EVERY)
        self._receiver.await_requests(_LAST_REQUESTS)
        self._forwarder.finish(LINGERS_FOR)
        with self._progress:
            self._progress.wait_for(lambda: not self._unread_bytes, WAITS_FOR_WRAPPER)

    def _obey(self, word: object) -> None:
        if isinstance(word, int):
            with suppress(psutil.Error):
                self._command = psutil.Process(word)
        elif word == "taken":
            with self._progress:
                self._untaken -= 1
                self._progress.notify_all()
        else:
            threading.Thread(target=self._flush, daemon=True).start()

    def _flush(self) -> None:
        self._receiver.await_requests(_LAST_REQUESTS)
        self._tell("")

    def _senders_left(self) -> list[psutil.Process]:
        """The command of a wrapper that was killed, and successors and daemons that have our address."""
        if self._is_idle():
            return []
        heirs = [each for each in psutil.process_iter() if self._has_our_address(each)]
        return list(filter(_is_running, [*heirs, *filter(None, [self._command])]))

    def _has_our_address(self, process: psutil.Process) -> bool:
        return variables_of(process, ENDPOINT, is_ours=False).get(ENDPOINT, "").endswith(self._orders.prefix)

    def _is_idle(self) -> bool:
        has_command = self._command is not None and _is_running(self._command)
        return not has_command and time.monotonic() - self._heard_at > IDLES_FOR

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
                self._progress.notify_all()


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    Gateway(Connection(int(sys.argv[1])), socket.socket(fileno=int(sys.argv[2]))).serve()
    os._exit(0)  # Python would wait for the forwarder's threads.
