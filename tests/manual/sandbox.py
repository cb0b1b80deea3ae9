"""Where a page's examples run: a user with an empty home, a few programs, and no network but loopback.

The page has its own processes too, so the system ends whatever it started, and the default ports are free.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from functools import cache
from typing import NamedTuple

from ops_bus.server import program
from tests.support.paths import ROOT

_APART = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
_PATIENCE = 160  # Seconds for a page, within pytest's own limit.
_TOOLS = (
    "awk basename bash cat chmod cp curl cut date df dirname du echo env false find git grep head ln ls "
    "mkdir mktemp mv od printf rm sed seq sh sleep sort tail tar tee test touch tr true uname wc xargs"
)
_PYTHON_TOOLS = {
    "claude": [str(ROOT / "tests/manual/claude.py")],
    "ops-console": ["-P", "-m", "ops_console"],
    "pytest": ["-m", "pytest"],
    "python": [],
    "python3": [],
    "ruff": ["-m", "ruff"],
}


class Outcome(NamedTuple):
    failure: str  # Empty if every example worked.
    printed: str
    posts: list  # The JSON that reached the stand-in for outside services.


@cache
def is_available():
    return bool(shutil.which("unshare") and _ip()) and subprocess.run([*_APART, "true"]).returncode == 0


def follow(page, folder, promise=""):
    """Runs the examples up to the first that fails. Then the script `promise` must come to succeed."""
    for name in ("bin", "user/project", "tmp"):
        (folder / name).mkdir(parents=True)
    (folder / "user/project/shop.py").write_text("import os\n")  # For a linter to find fault with.
    _install_programs(folder / "bin")
    environment = {
        "PATH": folder / "bin",
        "HOME": folder / "user",
        "TMPDIR": folder / "tmp",
        "LANG": "C.UTF-8",
        "TZ": f"Etc/GMT{time.gmtime().tm_hour - 12:+d}",  # It is noon, so no night ends and no job is due.
    }
    # The shell stays, as the first process, to reap the orphans.
    first = ["/bin/sh", "-c", '"$0" link set lo up && "$@"; exit', _ip()]
    reader = [sys.executable, "-m", "tests.manual.reader", page, folder, promise]
    command = [shutil.which("unshare"), *_APART[1:], *first, *reader]
    ran = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=_PATIENCE
    )
    assert ran.returncode == 0, ran.stderr
    return Outcome(**json.loads(ran.stdout))


def _ip():
    return shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")


def _install_programs(folder):
    """Only these are on the page's PATH: no real agent CLI, no service manager and no installer."""
    for name in _TOOLS.split():
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    (folder / "nats-server").symlink_to(program("nats-server", "nats-server"))
    for name, words in _PYTHON_TOOLS.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, *words])} "$@"\n')
        (folder / name).chmod(0o755)
