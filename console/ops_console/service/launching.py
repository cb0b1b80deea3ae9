"""Starts the service in the background, and stops it."""

import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from ops_agents.legs.joining import detached
from ops_bus.home import Home
from ops_bus.server import LocalServer
from ops_console.health import Presence, find_service

GIVE_UP_AFTER = 15.0  # Seconds of one trouble, such as a shared bus that is down.
MAX_LOG_BYTES = 10 * 2**20
SERVE = (sys.executable, "-m", "ops_console", "serve")


class NotReady(RuntimeError):
    """The service did not start, or does not get as far as watching."""


def log_file(home: Home) -> Path:
    return home.subfolder("service") / "service.log"


def start_service(home: Home) -> Presence:
    """Return once the service watches, whoever started it. Raises NotReady."""
    log = log_file(home)
    process = None if find_service(home) else _spawn(home, log)
    untroubled_at = time.monotonic()
    while True:
        has_exited = process is None or process.poll() is not None
        presence = find_service(home)
        if presence and presence.ready:
            return presence
        if presence is None and has_exited:
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2] if log.exists() else ""
            raise NotReady(f"the service did not start: {last_line.removeprefix('Error: ')} (see {log})")
        if not (presence and presence.trouble):
            untroubled_at = time.monotonic()
        elif time.monotonic() - untroubled_at > GIVE_UP_AFTER:
            raise NotReady(f"the service runs and keeps trying, but is {presence.trouble}")
        time.sleep(0.02)


def stop_service(home: Home) -> bool:
    """Stop the service and the local bus. False if neither was running."""
    server = LocalServer(home)
    was_running = bool(find_service(home) or server.pid)
    for order in (signal.SIGTERM, signal.SIGKILL):
        if presence := find_service(home):
            with suppress(psutil.Error):
                psutil.Process(presence.pid).send_signal(order)
                psutil.Process(presence.pid).resume()
            deadline = time.monotonic() + 20
            while find_service(home) and time.monotonic() < deadline:
                time.sleep(0.02)
    server.stop()
    return was_running


def _spawn(home: Home, log: Path) -> subprocess.Popen[bytes]:
    if log.exists() and log.stat().st_size > MAX_LOG_BYTES:
        log.replace(log.with_suffix(".old"))
    log.touch(mode=0o600)
    with log.open("a") as output:
        return subprocess.Popen(
            SERVE,
            cwd=home.folder,
            env=detached() | home.environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
