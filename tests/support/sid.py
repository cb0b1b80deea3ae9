"""Packages that Debian's stable suite lacks, from the suite `sid` of the mirror that this machine uses."""

import tempfile
from pathlib import Path

import platformdirs

from ops_bus.server import unpack
from tests.support.newest_server import KEYRING, _mirror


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
