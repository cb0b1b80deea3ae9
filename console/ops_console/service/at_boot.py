"""Has the system start the service: by a systemd user unit, or a launchd agent on macOS."""

import os
import plistlib
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import platformdirs

from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_console.service.launching import SERVE, log_file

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


def boot_file(home: Home, platform: str = sys.platform) -> BootFile:
    folders = {name: os.environ[name] for name in _FOLDERS if name in os.environ}
    environment = {"PATH": os.environ.get("PATH", os.defpath), **folders, **home.environment()}
    name = content_id("ops-console", home.folder) if home.environment() else "ops-console"
    if platform == "darwin":
        return _launchd_agent(name, environment, log_file(home))
    unit = _UNIT.format(
        command=" ".join(_quoted(word).replace("$", "$$") for word in SERVE),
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
    agent = {
        "Label": name,
        "ProgramArguments": SERVE,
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
