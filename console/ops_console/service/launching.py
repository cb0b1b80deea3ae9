"""Starts and stops the service in the background, and has systemd or launchd start it at boot."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from ops_agents.legs.joining import detached
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_bus.server import LocalServer
from ops_console.health import Presence, find_service

GIVE_UP_AFTER = 15.0  # Seconds of one trouble, such as a shared bus that is down.
MAX_LOG_BYTES = 10 * 2**20
_SERVE = (sys.executable, "-m", "ops_console", "serve")


_FOLDERS = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")  # They decide where the home is.

_UNIT = """\
[Unit]
Description=ops-console, the night watch for unattended AI agents

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec=5
# The local bus and running agents outlive a restart of the service.
KillMode=process
UMask=0077

[Install]
WantedBy=default.target
"""


class NotReady(RuntimeError):
    """The service did not start, or does not get as far as watching."""


class BootFile(NamedTuple):
    """A file that makes the system start the service."""

    path: Path
    content: bytes
    enable: list[str]  # The command that makes the system use it.
    advice: str

    def install(self) -> str | None:
        """Writes and enables it. Returns why it could not be enabled, or None."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self.content)
        try:
            done = subprocess.run(self.enable, capture_output=True, text=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        return (done.stderr.strip() or "it failed") if done.returncode else None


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
    server, presence = LocalServer(home), find_service(home)
    was_running = bool(presence or server.pid)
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
            _SERVE,
            cwd=home.folder,
            env=detached() | home.environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def boot_file(home: Home, platform: str = sys.platform) -> BootFile:
    import platformdirs  # Slow, like plistlib, and every command loads this module.

    folders = {name: os.environ[name] for name in _FOLDERS if name in os.environ}
    environment = {"PATH": os.environ.get("PATH", os.defpath), **folders, **home.environment()}
    name = content_id("ops-console", home.folder) if home.environment() else "ops-console"
    if platform == "darwin":
        return _launchd_agent(name, environment, log_file(home))
    unit = _UNIT.format(
        command=" ".join(_quoted(word).replace("$", "$$") for word in _SERVE),
        environment="\n".join(f"Environment={_quoted('='.join(pair))}" for pair in environment.items()),
    )
    path = platformdirs.user_config_path("systemd") / "user" / f"{name}.service"
    advice = "It starts when you log in; `loginctl enable-linger` makes that at boot."
    return BootFile(path, unit.encode(), ["systemctl", "--user", "enable", path.name], advice)


def variables_left_behind(config: Config) -> list[str]:
    """The variables that the service takes from this shell. They hold secrets, so no boot file gets them."""
    commands = [*config.sensors.values(), *config.workers.values(), *config.checks.values()]
    used = {name for table in commands for name in table.credentials if name not in table.env}
    if config.filing.github_repo and not config.filing.github_token:
        used.add("GITHUB_TOKEN")
    return sorted(name for name in os.environ if name in used or name.startswith("NATS_"))


def _launchd_agent(name: str, environment: dict[str, str], log: Path) -> BootFile:
    import plistlib

    agent = {
        "Label": name,
        "ProgramArguments": _SERVE,
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "AbandonProcessGroup": True,
        "StandardErrorPath": str(log),
    }
    path = Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"
    enable = ["launchctl", "enable", f"gui/{os.getuid()}/{name}"]
    return BootFile(path, plistlib.dumps(agent), enable, "It starts when you log in.")


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n") + '"'
