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
from ops_console.health import CATCHING_UP, Presence, disk_trouble, find_service, forget_service

WAIT_FOR_BUS = 25.0  # Seconds. A shared one may be starting too, and a local one be replaced.
WAIT_FOR_SERVICE = 2.0  # It may have just thawed, or be about to exit.
WAIT_FOR_POLICY = 1.5  # The replay of a long record takes longer, and goes on beside the watch.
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
    began = untroubled_at = time.monotonic()
    while True:
        has_exited = process is None or process.poll() is not None
        presence, now = find_service(home), time.monotonic()
        if presence is None and has_exited:
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2] if log.exists() else ""
            cause = disk_trouble(home) or last_line.removeprefix("Error: ")
            raise NotReady(f"the service did not start: {cause} (see {log})")
        if presence is None or (trouble := presence.why_not_watching()) == CATCHING_UP:
            untroubled_at = now
        elif not trouble and (not presence.is_checking_policy or now - began > WAIT_FOR_POLICY):
            return presence
        elif trouble and now - untroubled_at > (
            WAIT_FOR_BUS if "bus" in presence.troubles else WAIT_FOR_SERVICE
        ):
            raise NotReady(f"the service runs, but is not watching: {trouble}")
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
    forget_service(home)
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
