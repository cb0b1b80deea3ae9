"""The throw-away home, its service, and the processes that play in it."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from ops_agents.demo.agents import command
from ops_bus.config.file import read_config
from ops_bus.formatting import LOCAL, format_clock
from ops_bus.home import HOME_VARIABLE, Home
from ops_console.demo.letterbox import Letterbox, open_letterbox
from ops_console.publishing import Publisher
from ops_console.queries.policy import policy_event
from ops_console.service.launching import start_service, stop_service

# A night's worth of deadlines, shortened to seconds.
_CONFIG = """
night = {{ ends_at = "{ends_at}" }}
legs = {{ heartbeat = "1.5s", lost_after = "10s", handoff_within = "10s" }}
challenges = {{ answer_within = "12s" }}
metrics = {{ listen = "127.0.0.1:0" }}
filing = {{ webhook = "http://{letterbox}/findings" }}
notify = {{ urls = ["json://{letterbox}/notices"], group_wait = "2s" }}
review = {{ of = ["claims"], command = {review} }}
sensors.audit = {{ command = {audit}, every = "1h" }}
workers.fixer = {{ command = {fix}, sources = ["audit"] }}
checks.fixed = {{ command = {check} }}
"""


class Stage:
    def __init__(self, home: Home, letterbox: Letterbox) -> None:
        self.home, self.letterbox = home, letterbox
        self.write_config(night_ends_in=3600)

    def write_config(self, night_ends_in: float) -> None:
        self.home.config.write_text(
            _CONFIG.format(
                ends_at=format_clock(time.time() + night_ends_in, LOCAL, seconds=True),
                letterbox=f"127.0.0.1:{self.letterbox.server_port}",
                **{
                    name: json.dumps(command(name), ensure_ascii=False)
                    for name in ("review", "audit", "fix", "check")
                },
            )
        )

    def end_night_in(self, seconds: float) -> None:
        self.write_config(seconds)
        with Publisher(self.home) as pen:
            pen.write([policy_event(read_config(self.home.config))])

    def start(self, name: str, *arguments: str) -> subprocess.Popen[bytes]:
        with (self.home.folder / "agents.log").open("a") as log:
            return subprocess.Popen(
                command(name, *arguments), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )


@contextmanager
def open_stage() -> Iterator[Stage]:
    with (
        tempfile.TemporaryDirectory(prefix="ops-demo-", ignore_cleanup_errors=True) as folder,
        open_letterbox() as letterbox,
        _environment_of(home := Home.at(Path(folder))),
    ):
        stage = Stage(home, letterbox)
        try:
            start_service(home)
            yield stage
        finally:
            stop_service(home)
            _end_stragglers(home)


@contextmanager
def _environment_of(home: Home) -> Iterator[None]:
    """Nothing of the demo may reach the user's own home, run or shared bus."""
    before = os.environ.copy()
    for name in [name for name in before if name.startswith(("OPS_", "NATS_"))]:
        del os.environ[name]
    os.environ.update(home.environment(), NO_PROXY="127.0.0.1", no_proxy="127.0.0.1")
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _end_stragglers(home: Home) -> None:
    """Successors are detached, so the demo's own processes are known by the home that they inherited."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_ours = {"ops_agents.demo", "ops_console"} & set(
                process.cmdline()
            ) and process.pid != os.getpid()
            if is_ours and process.environ().get(HOME_VARIABLE) == str(home.folder):
                process.kill()
