"""Debian's ntfy on loopback. With no upstream, Firebase or mail server set, it calls nobody."""

import json
import socket
from contextlib import contextmanager, suppress

import httpx

from tests.support.processes import eventually, running
from tests.support.sid import from_sid


class Ntfy:
    def __init__(self, address):
        self.address = address

    def url(self, topic):
        return f"ntfy://{self.address}/{topic}?mode=private&image=no"

    def messages(self, topic):
        answer = httpx.get(f"http://{self.address}/{topic}/json?poll=1", trust_env=False, timeout=30)
        return [json.loads(line) for line in answer.raise_for_status().content.splitlines()]

    def is_up(self):
        with suppress(httpx.ConnectError):
            return httpx.get(f"http://{self.address}/v1/health", trust_env=False, timeout=30).is_success


@contextmanager
def serving_ntfy(folder):
    program = from_sid("ntfy") / "usr/bin/ntfy"
    (folder / "server.yml").write_text("visitor-request-limit-burst: 1000\n")
    # It cannot pick a port. One that is bound, but does not listen, is kept for it from other tests.
    with socket.socket() as kept:
        kept.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        kept.bind(("127.0.0.1", 0))
        ntfy = Ntfy(f"127.0.0.1:{kept.getsockname()[1]}")
        with running([program, "serve", "-c", "server.yml", "-l", ntfy.address], cwd=folder, env={}):
            eventually(ntfy.is_up)
            yield ntfy
