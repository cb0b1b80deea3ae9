"""The demo's throw-away home, with its service, its agents' processes and somewhere to deliver to."""

import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from ops_agents.demo import command
from ops_bus.formatting import LOCAL, format_clock
from ops_bus.home import HOME_VARIABLE, Home
from ops_console.config import load_config
from ops_console.publishing import Publisher
from ops_console.queries.watch import policy_event
from ops_console.service.launching import start_service, stop_service

# A night's worth of deadlines, shortened to seconds.
_CONFIG = """
night = {{ ends_at = "{ends_at}" }}
legs = {{ heartbeat = "1.5s", lost_after = "10s", handoff_within = "10s" }}
challenges = {{ answer_within = "12s" }}
metrics = {{ listen = "127.0.0.1:0" }}
filing = {{ webhook = "http://127.0.0.1:{port}/findings" }}
notify = {{ urls = ["json://127.0.0.1:{port}/notices"], group_wait = "2s" }}
review = {{ of = ["claims"], command = {review} }}
sensors.audit = {{ command = {audit}, every = "1h" }}
workers.fixer = {{ command = {fix}, sources = ["audit"] }}
checks.fixed = {{ command = {check} }}
"""
_COMMANDS = ("review", "audit", "fix", "check")


class FakeDestination(ThreadingHTTPServer):
    """A server on loopback that stands in for an issue tracker and a phone, and counts what it is sent."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _CountingHandler)
        self.received: Counter[str] = Counter()  # By path.


class _CountingHandler(BaseHTTPRequestHandler):
    server: FakeDestination

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.received[self.path.strip("/")] += 1
        self.send_response(HTTPStatus.OK)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, since the terminal belongs to the console."""


class Sandbox:
    """A home that is set up for the demo, in which its agents can be started."""

    def __init__(self, home: Home, destination: FakeDestination) -> None:
        self.home, self.destination = home, destination
        self._write_config(night_ends_in=3600)

    def start(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.home.folder / "agents.log").open("a") as log:
            return subprocess.Popen(
                command(name, *arguments), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def end_night_in(self, seconds: float) -> None:
        self._write_config(seconds)
        with Publisher(self.home) as publisher:
            publisher.write([policy_event(load_config(self.home.config))])

    def _write_config(self, night_ends_in: float) -> None:
        ends_at = format_clock(time.time() + night_ends_in, LOCAL, seconds=True)
        commands = {name: json.dumps(command(name), ensure_ascii=False) for name in _COMMANDS}
        self.home.config.write_text(
            _CONFIG.format(ends_at=ends_at, port=self.destination.server_port, **commands)
        )


@contextmanager
def open_sandbox() -> Iterator[Sandbox]:
    """Yields once the service watches, and leaves no file or process behind. Raises NotReady."""
    with (
        tempfile.TemporaryDirectory(prefix="ops-demo-", ignore_cleanup_errors=True) as folder,
        FakeDestination() as destination,
        _environment_of(home := Home.at(Path(folder))),
    ):
        sandbox = Sandbox(home, destination)
        threading.Thread(target=destination.serve_forever, daemon=True).start()
        try:
            start_service(home)
            yield sandbox
        finally:
            stop_service(home)
            _kill_leftovers(home)
            destination.shutdown()


@contextmanager
def _environment_of(home: Home) -> Iterator[None]:
    """Nothing of the demo may reach the user's own home, run or shared bus."""
    before = os.environ.copy()
    for name in before:
        if name.startswith(("OPS_", "NATS_")):
            del os.environ[name]
    os.environ.update(home.environment(), NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _kill_leftovers(home: Home) -> None:
    """Successors are detached, so the demo's own processes are known by the home that they inherited."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_ours = process.pid != os.getpid() and {"ops_agents.demo", "ops_console"} & {*process.cmdline()}
            if is_ours and process.environ().get(HOME_VARIABLE) == str(home.folder):
                process.kill()
