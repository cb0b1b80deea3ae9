"""Where the programs are installed, and the network namespace in which alone they may run."""

import os
import platform
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from ops_bus.server import program
from tests.support.paths import ROOT

PINS = Path(__file__).with_name("package.json")
FOLDER = Path(os.environ.get("CLIS_FOLDER") or ROOT / ".clis").absolute()
MODULES = FOLDER / "node_modules"
PLATFORM = "linux-" + {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())

_NO_HOME = str(FOLDER / "home")
_PASSED_ON = ("CLIS_", "LANG", "PYTHONPATH", "TMPDIR")


def is_offline():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def enter(installed=MODULES, target="clis"):
    """Starts this command again with only loopback, and without the user's home and settings."""
    if os.environ.get("HOME") == _NO_HOME and is_offline():
        return
    unshare = [need("unshare", "util-linux"), "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    trial = subprocess.run([*unshare, "true"], capture_output=True, text=True)
    if trial.returncode:
        sys.exit(f"The agent programs run only in a network namespace: {trial.stderr.strip()}")
    need("node", "nodejs")
    if not installed.is_dir():
        sys.exit(f"The agent programs are not in {installed}. `make {target}` installs them.")
    nats = program("nats-server", "nats-server")  # It cannot be fetched from inside.
    environment = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    environment |= {"HOME": _NO_HOME, "PATH": f"{os.environ['PATH']}{os.pathsep}{nats.parent}"}
    loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', need("ip", "iproute2")]
    os.execve(unshare[0], [*unshare, *loopback, sys.executable, *sys.orig_argv[1:]], environment)


def need(program, package):
    found = shutil.which(program) or shutil.which(program, path="/usr/sbin:/sbin")
    return found or sys.exit(f"The agent programs need Linux and `{program}`. Install the package {package}.")
