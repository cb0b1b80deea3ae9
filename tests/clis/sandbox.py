"""Where the programs are installed, and the network namespace in which alone they may run."""

import os
import platform
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from ops_bus import debian

PINS = Path(__file__).with_name("package.json")
FOLDER = Path(os.environ.get("CLIS_FOLDER") or Path(__file__).parents[2] / ".clis").absolute()
MODULES = FOLDER / "node_modules"
PLATFORM = "linux-" + {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())


def is_offline():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def enter():
    """Starts this command again in a namespace that has only loopback, unless it is in one."""
    if is_offline():
        return
    unshare = [need("unshare", "util-linux"), "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    trial = subprocess.run([*unshare, "true"], capture_output=True, text=True)
    if trial.returncode:
        sys.exit(f"The agent programs run only in a network namespace: {trial.stderr.strip()}")
    need("node", "nodejs")
    nats = debian.program("nats-server", "nats-server")  # It cannot be fetched from inside.
    os.environ["PATH"] += f"{os.pathsep}{nats.parent}"
    loopback = ["sh", "-c", '"$0" link set lo up && exec "$@"', need("ip", "iproute2")]
    os.execv(unshare[0], [*unshare, *loopback, sys.executable, *sys.orig_argv[1:]])


def need(program, package):
    found = shutil.which(program) or shutil.which(program, path="/usr/sbin:/sbin")
    return found or sys.exit(f"The agent programs need Linux and `{program}`. Install the package {package}.")
