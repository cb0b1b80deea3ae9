"""Has the system run the service: by a systemd user unit, or a launchd agent on macOS."""

import os
import plistlib
import re
import shlex
import subprocess
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
import psutil

from ops_agents.atomic import PRIVATE, Draft
from ops_agents.legs.joining import detached
from ops_bus.config.schema import Config
from ops_bus.home import Home
from ops_bus.ids import content_id
from ops_console.health import find_service
from ops_console.service.launching import SERVE, log_file

_COMMAND = (*SERVE, "--take-over")  # Or it would fail, and be started again, for as long as another runs.
_FOLDERS = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")  # They decide where the home is.
_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PATIENCE = 60  # Seconds. A service that is stuck takes 20 to stop.

_UNIT = """\
[Unit]
Description=ops-console, the night watch for unattended AI agents

[Service]
ExecStart={command}
{environment}
# The variables of the shell that ran `ops-console up`. The file is in memory, and gone after a boot.
EnvironmentFile=-%t/{name}.env
Restart=on-failure
RestartSec=5
TimeoutStopSec=20
# The local bus and running agents outlive a restart of the service.
KillMode=process
UMask=0077

[Install]
WantedBy=default.target
"""


class BootError(RuntimeError):
    """The system does not do as it is asked."""


class BootFile(ABC):
    """A file that makes the system run one home's service."""

    path: Path
    occasion: str  # On which the system starts it.

    def __init__(self, home: Home) -> None:
        self._home = home
        self._name = content_id("ops-console", home.folder) if home.environment() else "ops-console"
        folders = {name: os.environ[name] for name in _FOLDERS if name in os.environ}
        self._environment = {"PATH": os.environ.get("PATH", os.defpath), **folders, **home.environment()}

    @property
    @abstractmethod
    def content(self) -> bytes: ...

    @abstractmethod
    def install(self) -> None:
        """Writes and enables it. Raises BootError or OSError."""

    @abstractmethod
    def stop(self) -> None:
        """The system stops the service, and leaves it so until the next boot or `start`."""

    @abstractmethod
    def _start(self, variables: dict[str, str]) -> int:
        """Returns the pid of the system's service, which may have been running, or 0 if it has ended."""

    @property
    def is_installed(self) -> bool:
        """A file without `--take-over` does not count, since its service cannot replace a running one."""
        return self.path.exists() and _COMMAND[-1].encode() in self.path.read_bytes()

    def start(self) -> None:
        """Returns once the system's service has taken the place of any other. Raises BootError or OSError."""
        pid = self._start(detached() | self._home.environment())

        def is_serving() -> bool:
            return (service := find_service(self._home)) is not None and service.pid == pid

        _wait_for(lambda: is_serving() or not (pid and psutil.pid_exists(pid)))
        if not is_serving():
            self.stop()
            raise BootError(f"the service that {self.path} starts did not stay up")

    def _write(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(self.content)


class _SystemdUnit(BootFile):
    occasion = "boot"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.path = platformdirs.user_config_path("systemd") / "user" / f"{self._name}.service"
        self._runtime = os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"  # `su` sets none.
        self._variables = Path(self._runtime, f"{self._name}.env")

    @property
    def content(self) -> bytes:
        command = " ".join(_quoted(word).replace("$", "$$") for word in _COMMAND)
        lines = (f"Environment={_quoted('='.join(pair))}" for pair in self._environment.items())
        return _UNIT.format(command=command, environment="\n".join(lines), name=self._name).encode()

    def install(self) -> None:
        _linger()  # First, since without it the unit would take the service down at each logout.
        _wait_for(lambda: _succeeds(self._systemctl, "show-environment"), 10)  # It may be starting only now.
        self._write()
        self._systemctl("enable", self.path.name)  # It also has the unit read again.

    def stop(self) -> None:
        self._variables.unlink(missing_ok=True)
        self._systemctl("stop", self.path.name)

    def _start(self, variables: dict[str, str]) -> int:
        if not self._pid():
            with Draft(self._variables, PRIVATE) as file:
                for name in filter(_VARIABLE_NAME.fullmatch, variables):
                    value = re.sub(r'["\\`$]', r"\\\g<0>", variables[name])
                    file.write(f'{name}="{value}"\n'.encode(errors="replace"))
            self._systemctl("start", self.path.name)
        return self._pid()

    def _pid(self) -> int:
        return _pid_in(self._systemctl("show", "--property=MainPID", self.path.name))

    def _systemctl(self, *words: str) -> str:
        return _run("systemctl", "--user", *words, XDG_RUNTIME_DIR=self._runtime)


def _linger() -> None:
    user = str(os.getuid())
    with suppress(BootError):  # It knows nothing of a user who neither lingers nor is logged in.
        if "Linger=yes" in _run("loginctl", "show-user", user, "--property=Linger"):
            return
    try:
        _run("loginctl", "enable-linger", user, "--no-ask-password")
    except BootError as error:
        raise BootError(f"{error}. Run `sudo loginctl enable-linger {user}`, then this again") from None


class _LaunchdAgent(BootFile):
    occasion = "login"

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.path = Path.home() / "Library" / "LaunchAgents" / f"{self._name}.plist"
        self._domain = f"gui/{os.getuid()}"  # Only there can agents' programs reach the keychain.
        self._target = f"{self._domain}/{self._name}"

    @property
    def content(self) -> bytes:
        return self._plist(self._environment)

    def install(self) -> None:
        self.stop()  # launchd goes by the file as it was when it was loaded.
        self._write()
        _run("launchctl", "enable", self._target)

    def stop(self) -> None:
        with suppress(BootError):  # It also fails if the agent is not loaded, or is slow to stop.
            _run("launchctl", "bootout", self._target)
        _wait_for(lambda: not self._is_loaded())

    def _start(self, variables: dict[str, str]) -> int:
        if not self._is_loaded():
            storable = {name: text for name, text in variables.items() if "".join(text.split()).isprintable()}
            with tempfile.NamedTemporaryFile(suffix=".plist") as file:  # The secrets stay only in launchd.
                file.write(self._plist(storable))
                file.flush()
                _run("launchctl", "bootstrap", self._domain, file.name)
        return _pid_in(_run("launchctl", "kickstart", "-p", self._target))

    def _is_loaded(self) -> bool:
        return _succeeds(_run, "launchctl", "print", self._target)

    def _plist(self, environment: dict[str, str]) -> bytes:
        agent = {
            "Label": self._name,
            "ProgramArguments": _COMMAND,
            "EnvironmentVariables": environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "AbandonProcessGroup": True,
            "StandardErrorPath": str(log_file(self._home)),
        }
        return plistlib.dumps(agent)


def boot_file(home: Home, platform: str = sys.platform) -> BootFile:
    return _LaunchdAgent(home) if platform == "darwin" else _SystemdUnit(home)


def variables_left_behind(config: Config) -> list[str]:
    """The variables that the service takes from this shell. They hold secrets, so no boot file gets them."""
    commands = [*config.sensors.values(), *config.workers.values(), *config.checks.values()]
    used = {name for table in commands for name in table.credentials if name not in table.env}
    if config.filing.github_repo and not config.filing.github_token:
        used.add("GITHUB_TOKEN")
    return sorted(name for name in os.environ if name in used or name.startswith("NATS_"))


def _run(*command: str, **variables: str) -> str:
    try:
        done = subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, timeout=_PATIENCE
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BootError(f"`{shlex.join(command)}` failed: {error}") from None
    if done.returncode:
        raise BootError(f"`{shlex.join(command)}` failed: {done.stderr.strip() or 'it did not say why'}")
    return done.stdout


def _pid_in(answer: str) -> int:
    return int(found[1]) if (found := re.search(r"(\d+)\s*$", answer)) else 0


def _succeeds(run: Callable[..., str], *command: str) -> bool:
    try:
        run(*command)
    except BootError:
        return False
    return True


def _wait_for(condition: Callable[[], bool], seconds: float = _PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n") + '"'
