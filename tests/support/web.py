"""Real HTTP servers on loopback: a base to subclass, one that plays a script, and one that keeps posts."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    """`answer(request)` returns (status, JSON body, headers), or None to hang up without a word."""

    def __init__(self):
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.address}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class ScriptedServer(Server):
    """Gives the next of `script` to each request: a JSON body, or a pair of a status and a body."""

    def __init__(self, *script):
        super().__init__()
        self.script = list(script)

    def answer(self, request):
        step = self.script.pop(0)
        status, body = step if isinstance(step, tuple) else (200, step)
        return status, body, {}


class Inbox(Server):
    """Answers with `status`, and keeps in `accepted` what it answered with 200."""

    def __init__(self):
        super().__init__()
        self.status, self.headers, self.accepted = 200, {}, []

    def answer(self, request):
        if (status := self.status) == 200:
            self.accepted.append(request)
        return status, {}, self.headers

    def at(self, path):
        return [request for request in self.accepted if request.path == path]


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        length = int(self.headers.get("content-length", 0))
        if len(body := self.rfile.read(length)) < length:
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.owner.requests.append(request := Request(self.command, self.path, headers, body))
        if answer := self.server.owner.answer(request):
            with suppress(ConnectionError):  # The client timed out, or was killed.
                self.send(*answer)

    do_GET = do_POST = do_PATCH = respond

    def send(self, status, data, headers):
        body = json.dumps(data).encode()
        self.send_response(status)
        for name, value in {
            "content-type": "application/json",
            "content-length": len(body),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
