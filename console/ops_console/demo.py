"""The demo: a scripted night in a throw-away home, with its service and somewhere to deliver to.

It only starts and kills processes; every verdict is the rules' own.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import psutil

from ops_agents.demo import AUDIT, command
from ops_agents.legs.joining import new_run_id
from ops_bus.events.base import Event
from ops_bus.events.jobs import StartOrdered
from ops_bus.formatting import LOCAL, format_clock
from ops_bus.home import HOME_VARIABLE, Home
from ops_console.config import load_config
from ops_console.publishing import Publisher
from ops_console.queries.watch import policy_event
from ops_console.rules.challenges.rows import Challenge, Review
from ops_console.rules.notify.rows import UNDELIVERED, Delivery, Parcel
from ops_console.rules.runs.rows import Run
from ops_console.rules.tasks.rows import Task
from ops_console.rules.watch.nights import Night
from ops_console.service.launching import start_service, stop_service
from ops_console.store.record import Record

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
agents.mender = {{ command = {mend}, check = {tests}, retries = 2, budget = "2m" }}
"""
_COMMANDS = ("review", "audit", "fix", "check", "mend", "tests")

PATIENCE = 120.0  # Seconds for any one step, on a very busy machine.
REGIONS = ("eu", "us", "asia", "latam")
_ENDED = ("ended", "acknowledged")


class Stalled(RuntimeError):
    """A step of the demo did not happen in time, or the demo was cancelled."""


class _FakeDestination(BaseHTTPRequestHandler):
    """Stands in for an issue tracker and a phone, and counts what it is sent."""

    def __init__(self, received: Counter[str], *args: Any) -> None:
        self._received = received
        super().__init__(*args)

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self._received[self.path.strip("/")] += 1
        self.send_response(HTTPStatus.OK)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, since the terminal belongs to the console."""


class Sandbox:
    """A home that is set up for the demo, and the night that is played in it."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.cancelled = threading.Event()
        self.received: Counter[str] = Counter()  # By path.
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_FakeDestination, self.received))
        self._write_config(night_ends_in=3600)

    def play(self, pace: float) -> None:
        """Pauses `pace` seconds after each start, so that a viewer can follow. Raises Stalled."""
        self._start_in_turn(["indexer"], pace)
        self._order(StartOrdered(agent="mender", run=new_run_id()))
        crawler = self._start("crawler")
        self._start_in_turn(["site-check", "link-checker", "speed", "infra", "writer", "scout"], pace)
        self._wait_for("the crawler's second turn", lambda record: _turns(record, "crawler") >= 2)
        crawler.kill()
        for region in REGIONS:
            self._start("sync", region)
        self._start_in_turn(["translator"], pace)
        self._run_scripts()
        self._wait_for("the agents to end", _all_have_ended)
        self._wait_for("the audit to be worked", _chores_are_over)
        self._write_config(night_ends_in=3 + pace)
        self._order(policy_event(load_config(self.home.config)))
        self._wait_for("the night's end", lambda record: any(record.rows(Night, state=_ENDED)))
        self._wait_for("the deliveries", _all_is_delivered)

    def _order(self, event: Event) -> None:
        if not self.cancelled.is_set():
            with Publisher(self.home) as publisher:
                publisher.write([event])

    def _run_scripts(self) -> None:
        """Two share a cause, and the backup works at its second try."""
        self._run_wrapped("backup", "backup", "vault")
        self._run_wrapped("invoices", "orders")
        self._run_wrapped("sales-report", "orders")
        self.home.subfolder("vault")
        self._run_wrapped("backup", "backup", "vault")

    def _run_wrapped(self, agent: str, *words: str) -> None:
        if not self.cancelled.is_set():
            wrapper = [sys.executable, "-m", "ops_console", "run", "--agent", agent, "--"]
            subprocess.run(
                [*wrapper, *command(*words)],
                cwd=self.home.folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )

    def _start(self, *words: str) -> subprocess.Popen[bytes]:
        with (self.home.folder / "agents.log").open("a") as log:
            return subprocess.Popen(command(*words), stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def _start_in_turn(self, names: list[str], pace: float) -> None:
        for name in names:
            if not self.cancelled.is_set():
                self._start(name)
                self.cancelled.wait(pace)

    def _wait_for(self, what: str, condition: Callable[[Record], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not self.cancelled.wait(0.2) and time.monotonic() < deadline:
            with Record.at(self.home.database) as record:
                if condition(record):
                    return
        raise Stalled(f"the demo gave up waiting for {what}")

    def _write_config(self, night_ends_in: float) -> None:
        ends_at = format_clock(time.time() + night_ends_in, LOCAL, seconds=True)
        commands = {name: json.dumps(command(name), ensure_ascii=False) for name in _COMMANDS}
        self.home.config.write_text(_CONFIG.format(ends_at=ends_at, port=self.server.server_port, **commands))


@contextmanager
def open_sandbox() -> Iterator[Sandbox]:
    """Yields once the service watches, and leaves no file or process behind. Raises NotReady."""
    with (
        tempfile.TemporaryDirectory(prefix="ops-demo-", ignore_cleanup_errors=True) as folder,
        _environment_of(home := Home.at(Path(folder))),
        (sandbox := Sandbox(home)).server as server,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            start_service(home)
            yield sandbox
        finally:
            stop_service(home)
            _kill_leftovers(home)
            server.shutdown()


def _kill_leftovers(home: Home) -> None:
    """Successors are detached, so the demo's own processes are known by the home that they inherited."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_ours = process.pid != os.getpid() and any(
                word.startswith("ops_") for word in process.cmdline()
            )
            if is_ours and process.environ().get(HOME_VARIABLE) == str(home.folder):
                process.kill()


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


def _turns(record: Record, agent: str) -> int:
    return sum(run.turns for run in record.rows(Run, parent=agent))


def _all_have_ended(record: Record) -> bool:
    runs = Counter(run.agent for run in record.rows(Run))
    have_begun = _turns(record, "translator") and runs["sync"] == len(REGIONS) and runs["backup"] == 2
    return bool(have_begun and runs["mender"]) and all(run.agent == "indexer" for run in record.open(Run))


def _chores_are_over(record: Record) -> bool:
    tasks = [task for task in record.rows(Task) if task.subject in AUDIT and not task.is_open]
    is_debating = any(record.rows(Challenge, state=("open", "answered")))
    return len(tasks) == len(AUDIT) and not is_debating and not record.open(Review)


def _all_is_delivered(record: Record) -> bool:
    return not record.open(Parcel) and not any(record.rows(Delivery, state=UNDELIVERED))
