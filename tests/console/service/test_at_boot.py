"""`up` and `down` under a stand-in for the system's service manager, and the units under systemd's check."""

import os
import shutil
import subprocess
import sys

import psutil
import pytest

from ops_console.health import find_service
from ops_console.service.at_boot import boot_file
from tests.support.paths import CONFIG, PROGRAMS
from tests.support.processes import eventually, is_gone
from tests.support.watch import QUICK, Watch

SECRET = 'open "sesame" \\'


@pytest.fixture
def manager(tmp_path, monkeypatch):
    """The folder with the stand-in's programs, units and state."""
    (folder := tmp_path / "manager").mkdir()
    for name in ("systemctl", "loginctl", "launchctl"):
        script = f'#!/bin/sh\nexec "{sys.executable}" "{PROGRAMS / "service_manager.py"}" {name} "$@"\n'
        (folder / name).write_text(script)
        (folder / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    for name in ("MANAGER", "HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("SHOP_KEY", SECRET)
    return folder


@pytest.fixture
def watch(manager, tmp_path):
    watch = Watch(tmp_path / "watch", QUICK + '[checks.shop]\ncredentials = ["SHOP_KEY"]')
    yield watch
    watch.down()


def systems_service(watch, manager):
    pid = find_service(watch.home).pid
    assert pid == int((manager / "pid").read_text())
    return psutil.Process(pid)


def files_with_secret(manager):
    return [each for each in manager.rglob("*") if each.is_file() and b"sesame" in each.read_bytes()]


def test_the_unit_lingers_takes_a_running_service_over_and_obeys_down_and_up(watch, manager):
    by_hand = watch.up().pid
    assert "at boot the service will not have SHOP_KEY" in watch.cli("up", "--at-boot").stderr
    first = systems_service(watch, manager)
    eventually(lambda: is_gone(by_hand))
    assert first.environ()["SHOP_KEY"] == SECRET
    assert "loginctl enable-linger" in (manager / "calls").read_text()
    assert [(each.suffix, each.stat().st_mode & 0o777) for each in files_with_secret(manager)] == [
        (".env", 0o600)
    ]
    watch.cli("up", "--at-boot")
    assert systems_service(watch, manager) == first
    assert "The watch is off" in watch.cli("down").stdout
    assert (manager / "calls").read_text().endswith(f" stop {boot_file(watch.home).path.name}\n")
    assert find_service(watch.home) is None and files_with_secret(manager) == []
    watch.cli("up")
    assert systems_service(watch, manager) != first


@pytest.mark.parametrize(("refused", "remedy"), [("enable-linger", "sudo loginctl"), ("start", "denied")])
def test_a_refusal_fails_the_command_and_leaves_the_watch_on(watch, manager, refused, remedy):
    (manager / "refused").write_text(refused)
    assert remedy in watch.cli("up", "--at-boot", status=1).stderr
    assert find_service(watch.home)
    # A unit that does not linger would take the service over at a login, and down at the logout.
    assert boot_file(watch.home).path.exists() == (refused == "start")


def test_the_launchd_agent_takes_over_with_the_shell_s_variables_and_stores_none(watch, manager):
    by_hand, agent = watch.up().pid, boot_file(watch.home, "darwin")
    agent.install()
    agent.start()
    eventually(lambda: is_gone(by_hand))
    assert systems_service(watch, manager).environ()["SHOP_KEY"] == SECRET
    assert agent.is_installed and files_with_secret(manager) == []
    watch.up()
    agent.stop()
    assert find_service(watch.home) is None


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="this machine has no systemd")
def test_systemd_accepts_the_units(manager, tmp_path):
    unit = boot_file(Watch(tmp_path / 'a "home" at 100%').home, "linux")
    (tmp_path / unit.path.name).write_bytes(unit.content)
    (manager / ".local/bin").mkdir(parents=True)
    (manager / ".local/bin/ops-console").symlink_to(sys.executable)
    units = [tmp_path / unit.path.name, *(CONFIG / "systemd").iterdir()]
    done = subprocess.run(["systemd-analyze", "--user", "verify", *units], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "ops-console" in line]) == (0, [])
