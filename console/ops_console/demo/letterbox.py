"""Stands in for an issue tracker and a phone: a server on loopback that keeps what it is sent."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Letterbox(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Slot)
        self.received: Counter[str] = Counter()  # By path.


class _Slot(BaseHTTPRequestHandler):
    server: Letterbox

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received[self.path.strip("/")] += 1
        self.send_response(HTTPStatus.OK)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """The terminal belongs to the console."""


@contextmanager
def open_letterbox() -> Iterator[Letterbox]:
    with Letterbox() as letterbox:
        threading.Thread(target=letterbox.serve_forever, daemon=True).start()
        try:
            yield letterbox
        finally:
            letterbox.shutdown()
