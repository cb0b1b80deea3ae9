"""The files of release 0.1.0 (4e20474), which `data/make` had it write, unpacked for each test."""

import json
import shlex
import sys
import tarfile
from pathlib import Path

import pytest

import ops_agents
from tests.support.watch import Watch

ARCHIVE = Path(__file__).parent / "data" / "0.1.0.tar.xz"


class Installation(Watch):
    """The release's home, backup and user folder, with today's code installed in the release's place."""

    def __init__(self, root):
        self.root, self.user, self.backup = root, root / "user", root / "backup.db"
        with tarfile.open(ARCHIVE) as archive:
            for member in archive:
                (path := root / member.name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._placed(path, archive.extractfile(member).read()))
        self.expected = json.loads((root / "expected.json").read_text())
        super().__init__(root / "home", (root / "home" / "config.toml").read_text())

    def _placed(self, path, data):
        if path.name in ("settings.json", "hooks.json"):
            packages = Path(ops_agents.__file__).parents[1]
            for name, place in (("PYTHON", sys.executable), ("PACKAGES", packages), ("ROOT", self.root)):
                data = data.replace(f"@{name}@".encode(), shlex.quote(str(place)).encode())
        elif path.is_relative_to(self.root / "home" / "hooks"):
            data = data.replace(b"@ROOT@", bytes(self.root))
        return data


@pytest.fixture
def release(tmp_path, home, monkeypatch):
    """With its service stopped."""
    installation = Installation(tmp_path / "release")
    monkeypatch.setenv("OPS_CONSOLE_HOME", str(installation.home.folder))
    monkeypatch.setenv("HOME", str(installation.user))
    return installation


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """With today's service running on it."""
    installation = Installation(tmp_path_factory.mktemp("release"))
    try:
        installation.up()
        yield installation
    finally:
        installation.down()
