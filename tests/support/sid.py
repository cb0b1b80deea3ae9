"""Packages that Debian's stable suite lacks, from the suite `sid` of the mirror that this machine uses."""

import subprocess
import tempfile
from pathlib import Path

import platformdirs
import pytest

from ops_bus.server import unpack

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def from_sid(package):
    """The folder in which it is unpacked. Skips the test on a machine that has no Debian mirror."""
    unpacked = platformdirs.user_cache_path("ops-console") / "packages" / f"{package}-sid"
    if not unpacked.is_dir():
        with tempfile.TemporaryDirectory() as folder:
            sources = Path(folder, "sid.list")
            sources.write_text(f"deb [signed-by={KEYRING}] {_mirror()} sid main\n")
            unpack(
                package, unpacked, ["-o", f"Dir::Etc::SourceList={sources}", "-o", "Dir::Etc::SourceParts=-"]
            )
    return unpacked


def newest_server():
    return from_sid("nats-server") / "usr/sbin/nats-server"


def _mirror():
    if KEYRING.exists():
        ask = ["apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"]
        for line in subprocess.run(ask, capture_output=True, text=True, check=True).stdout.splitlines():
            suite, _, mirror = line.partition(" ")
            if "-" not in suite and mirror.endswith("/debian/"):
                return mirror
    return pytest.skip("this machine has no Debian mirror")
