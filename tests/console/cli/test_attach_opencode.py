"""`attach opencode` writes a file of our own. What the plugin then does is played by `make clis`."""

import sys
from pathlib import Path

import pytest

from ops_agents.clis.opencode.cli import CLI
from tests.support.commands import cli


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    return tmp_path / "opencode"


def files(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_attaching_is_idempotent_and_detaching_leaves_nothing(folder):
    assert "now attached" in cli("attach", "opencode").output
    assert "already attached" in cli("attach", "opencode").output
    assert "now attached" in cli("attach", "opencode", "--agent", "docs").output
    assert files(folder).keys() == {"plugins/ops-console.js", ".npmrc"}
    assert '"opencode", "docs"' in files(folder)["plugins/ops-console.js"]
    programs = CLI.hook_file(folder / "plugins/ops-console.js").hook_programs
    assert {each.name for each in programs if each.exists()} == {Path(sys.executable).name, "entry.py"}
    assert "Removed" in cli("detach", "opencode").output
    assert files(folder) == {}


def test_a_project_is_detached_without_naming_the_cli(tmp_path):
    plugin = tmp_path / "project/.opencode/plugins/watch.js"
    cli("attach", "opencode", "--settings", plugin)
    assert plugin.exists()
    assert "Removed" in cli("detach", "--settings", plugin).output
    assert files(tmp_path / "project") == {}


def test_the_users_npm_settings_stay(folder):
    folder.mkdir()
    (folder / ".npmrc").write_text("fund=false\n")
    cli("attach", "opencode")
    cli("detach", "opencode")
    assert files(folder) == {".npmrc": "fund=false\n"}


@pytest.mark.parametrize("name", ["plugins/theirs.js", "opencode.json"])
def test_a_file_of_the_users_is_left_alone(name, folder):
    (folder / "plugins").mkdir(parents=True)
    (folder / name).write_text("{}")
    assert cli("attach", "opencode", "--settings", folder / name, status=None).exit_code == 2
    cli("detach", "opencode", "--settings", folder / name)
    assert files(folder) == {name: "{}"}


def test_a_file_that_opencode_would_not_load_is_refused(folder):
    assert (
        ".opencode/plugins/" in cli("attach", "opencode", "--settings", folder / "watch.js", status=2).output
    )
    assert not folder.exists()
