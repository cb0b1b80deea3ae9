"""The local bus: finds or fetches nats-server, and runs it on loopback for this user alone.

It has one token and no permissions, so whoever can read the token may send events under any name.
"""

import fcntl
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

from ops_bus.disk import take_lock
from ops_bus.home import Home

OLDEST_VERSION = (2, 9)
START_WITHIN = 60.0  # A large stream is checked at each start.

_HOST = "127.0.0.1"
_PORTS = range(20_000, 32_768)  # Below those that the kernel hands to outgoing connections.
_CONFIG = """\
# Written by ops-console. The token is the key to this home's bus.
listen: "{host}:{port}"
authorization {{ token: "{token}", timeout: 10 }}
pid_file: "server.pid"
jetstream {{ store_dir: ".", max_file_store: 1024TB }}
"""


class ServerError(RuntimeError):
    """The local server cannot be started. The text says why."""


class MissingProgram(RuntimeError):
    """A program that cannot be found or fetched. The text gives the command that installs it."""


class Endpoint(NamedTuple):
    """Where the local server listens, and the token that signs in to it."""

    port: int
    token: str

    @property
    def url(self) -> str:
        return f"nats://{_HOST}:{self.port}"


class LocalServer:
    """Starts, finds and stops the nats-server of one home.

    The server inherits a lock and holds it for life, so a reused pid is never mistaken for it.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.folder / "bus"
        self._config = self._folder / "server.conf"
        self._lock = self._folder / "server.lock"
        self._pid_file = self._folder / "server.pid"
        self.log = self._folder / "server.log"

    @property
    def pid(self) -> int | None:
        try:
            with self._lock.open() as lock:
                return None if take_lock(lock.fileno(), fcntl.LOCK_SH) else int(self._pid_file.read_text())
        except (OSError, ValueError):
            return None

    def endpoint(self) -> Endpoint | None:
        """The port and token chosen at the first start."""
        try:
            found = re.search(r'listen: ".*:(\d+)"\n.*token: "(\w+)"', self._config.read_text())
        except (OSError, ValueError):
            return None
        return Endpoint(int(found[1]), found[2]) if found else None

    def start(self) -> None:
        """Return once this home's server accepts connections, whoever started it. Raises ServerError."""
        process: subprocess.Popen[bytes] | None = None
        deadline = time.monotonic() + START_WITHIN
        while not self._is_ready():
            if (process and process.poll() is not None) or time.monotonic() > deadline:
                raise ServerError(f"nats-server did not start: {self._last_log_line()} (see {self.log})")
            try:
                process = process or self._spawn()
            except (OSError, MissingProgram) as error:
                raise ServerError(f"cannot start the bus: {error}") from None
            time.sleep(0.01)

    def stop(self) -> None:
        for order in (signal.SIGINT, signal.SIGKILL):  # SIGINT is the server's signal for a clean stop.
            if pid := self.pid:
                with suppress(ProcessLookupError):
                    os.kill(pid, order)
                    os.kill(pid, signal.SIGCONT)
                _wait_for(lambda: self.pid is None, 10)

    def _is_ready(self) -> bool:
        endpoint = self.endpoint() if self.pid else None
        if endpoint is None:
            return False
        with socket.socket() as probe:
            probe.settimeout(1)
            return probe.connect_ex((_HOST, endpoint.port)) == 0

    def _spawn(self) -> subprocess.Popen[bytes] | None:
        """None if another server holds the lock."""
        self._home.subfolder(self._folder.name)
        with open(self._lock, "w", opener=_private) as lock:
            if not take_lock(lock.fileno()):
                return None
            self._pid_file.unlink(missing_ok=True)
            command = [str(checked_program()), "--config", str(self._config)]
            self._write_config()
            with open(self.log, "w", opener=_private) as log:
                process = subprocess.Popen(
                    command,
                    cwd=self._folder,
                    stdin=DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                    umask=0o077,
                )
        threading.Thread(target=process.wait, name="ops-bus-reaper", daemon=True).start()
        return process

    def _write_config(self) -> None:
        port, token = known = self.endpoint() or (0, secrets.token_hex(24))
        # A server that was just killed lets go of its lock a moment before its port.
        if not (port and _wait_for(lambda: _is_free(known[0]), 2)):
            port = next(filter(_is_free, iter(lambda: secrets.choice(_PORTS), None)))
        if (port, token) != known:
            with open(self._config, "w", opener=_private) as file:
                file.write(_CONFIG.format(host=_HOST, port=port, token=token))

    def _last_log_line(self) -> str:
        with suppress(OSError, IndexError):
            return self.log.read_text(errors="replace").splitlines()[-1]
        return "it said nothing"


def checked_program() -> Path:
    """A nats-server that is new enough. Raises ServerError or MissingProgram."""
    path = program("nats-server", "nats-server")
    said = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
    version = re.search(r"(\d+)\.(\d+)", said)
    if not version or (int(version[1]), int(version[2])) < OLDEST_VERSION:
        needed = ".".join(map(str, OLDEST_VERSION))
        raise ServerError(f"{path} says {said.strip()!r}; the bus needs nats-server {needed} or newer")
    return path


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((_HOST, port)):
        return True
    return False


def _wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def program(name: str, package: str) -> Path:
    """From PATH or /usr/sbin; failing that, from its package, unpacked in the user's cache."""
    if found := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
        return Path(found).absolute()
    import platformdirs

    unpacked = platformdirs.user_cache_path("ops-console") / "packages" / package
    if not unpacked.is_dir():
        unpack(package, unpacked)
    if found := shutil.which(name, path=f"{unpacked}/usr/sbin:{unpacked}/usr/bin"):
        return Path(found)
    raise MissingProgram(f"the package in {unpacked} has no program {name}")


def unpack(package: str, target: Path, apt_options: Sequence[str] = ()) -> None:
    """Fetch a Debian package and unpack it, without root. Raises MissingProgram."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise MissingProgram(f"{package} is not installed. Install it with: {_installer()} {package}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        work = Path(name)
        (work / "lists/partial").mkdir(parents=True)
        run = partial(subprocess.run, cwd=work, stdin=DEVNULL, capture_output=True, text=True, timeout=300)
        apt = ["apt-get", "-q", "-o", f"Dir::State::Lists={work / 'lists'}", "-o", f"Dir::Cache={work}"]
        apt += apt_options
        try:
            run([*apt, "update"], check=False)  # One stale third-party source must not stop us.
            run([*apt, "download", package], check=True)
            for archive in work.glob("*.deb"):
                run(["dpkg-deb", "-x", str(archive), "root"], check=True)
            (work / "root").rename(target)
        except (subprocess.SubprocessError, OSError) as error:
            if not target.is_dir():  # Another process may have got there first.
                cause = (getattr(error, "stderr", None) or str(error)).strip()
                remedy = f"Install it with: sudo apt-get install {package}"
                raise MissingProgram(f"cannot fetch {package} ({cause}). {remedy}") from None


def _installer() -> str:
    for tool, verb in (("dnf", "install"), ("pacman", "-S"), ("apk", "add")):
        if sys.platform == "linux" and shutil.which(tool):
            return f"sudo {tool} {verb}"
    return "brew install"
