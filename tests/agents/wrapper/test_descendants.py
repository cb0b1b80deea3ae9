"""What a budget or a stop ends, and what it leaves alone."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
import pytest

from ops_agents.keeper.family import Family
from ops_agents.wrapper import run_command
from ops_bus.server import LocalServer
from ops_console.health import find_service
from ops_console.service.launching import stop_service
from tests.support.processes import APART, eventually, is_gone, running
from tests.support.wrapper import overheard

STAYS = """sh -c 'echo $$ >>pids; exec sleep 600'"""
ESCAPES = {
    "into a session": f"{APART} {STAYS} &",
    "as an orphan": f"({APART} {STAYS} &);",
    "with no environment": f"(env -i {APART} {STAYS} &);",
    "deaf": f"(trap '' INT TERM; {APART} {STAYS} &);",
}


@pytest.fixture
def seen(monkeypatch):
    return overheard(monkeypatch)


@pytest.fixture
def pids(tmp_path, monkeypatch):
    """Those that `STAYS` has noted."""
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "pids").touch()

    def read():
        return list(map(int, path.read_text().split()))

    yield read
    for pid in read():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def stopped_when(condition, seen, script):
    threading.Thread(target=lambda: eventually(condition) and seen.send("stop", "Stopped by ada.")).start()
    return run_command(["sh", "-c", f"{script} exec sleep 600"], agent="job", grace=0.2)


def test_a_stop_ends_every_descendant_and_no_stranger(seen, pids):
    with running(["sleep", "600"]) as stranger:  # In the command's process group.
        assert stopped_when(lambda: len(pids()) == len(ESCAPES), seen, " ".join(ESCAPES.values())) == 130
        assert stranger.poll() is None
    assert (list(map(is_gone, pids())), seen.reason) == ([True] * len(ESCAPES), "Stopped by ada.")


def test_where_orphans_cannot_be_adopted_their_environment_gives_them_away(seen, pids, monkeypatch):
    init = Family.__init__
    monkeypatch.setattr(Family, "__init__", lambda self, pid, mark, *_: init(self, pid, mark, None))
    with running(["sleep", "600"]) as stranger:
        stopped_when(lambda: len(pids()) == 2, seen, f"{ESCAPES['as an orphan']} env -i {STAYS} &")
        assert stranger.poll() is None
    assert list(map(is_gone, pids())) == [True, True]


def test_a_process_that_cannot_be_ended_is_named(seen, pids, monkeypatch):
    send = psutil.Process.send_signal

    def as_another_users(process, number):
        if process.pid in pids():
            raise psutil.AccessDenied(process.pid)
        send(process, number)

    monkeypatch.setattr(psutil.Process, "send_signal", as_another_users)
    stopped_when(
        lambda: pids() and psutil.Process(pids()[0]).name() == "sleep", seen, ESCAPES["as an orphan"]
    )
    assert seen.reason == f"Stopped by ada. But process {pids()[0]} (sleep) could not be ended."


@pytest.mark.parametrize(("outcome", "is_ended"), [("stopped", True), ("failed", False)])
def test_a_command_that_obeys_a_stop_by_itself_leaves_nothing_running(seen, pids, outcome, is_ended):
    word = json.dumps({"type": "leg_ended", "outcome": outcome})
    script = f"{STAYS} & until [ -s pids ]; do sleep 0.02; done; echo '{word}' | $0 -m ops_console emit"
    run_command(["sh", "-c", script, sys.executable], agent="job")
    assert (seen.outcome, is_gone(pids()[0])) == (outcome, is_ended)


def test_a_watch_that_the_command_started_is_left_alone(seen, home, pids):
    home.config.write_text('metrics.listen = "127.0.0.1:0"')
    try:
        stopped_when(pids, seen, f"{sys.executable} -m ops_console up; {STAYS} &")
        assert find_service(home) and LocalServer(home).pid and is_gone(pids()[0])
    finally:
        stop_service(home)


def test_a_command_that_was_started_deaf_to_sigint_is_asked_with_sigterm():
    wrapper = (
        f"trap '' INT; exec {sys.executable} -m ops_console run --agent job --budget 1 --grace 600 \"$@\""
    )
    assert subprocess.run(["sh", "-c", wrapper, "sh", "sleep", "600"], timeout=60).returncode == 124


def test_a_killed_keeper_costs_the_exit_status_but_not_the_work(seen, capfd):
    script = (
        'until [ "$(readlink /proc/$PPID/cwd)" = / ]; do sleep 0.02; done; kill -9 $PPID; sleep 0.3; echo on'
    )
    assert (run_command(["sh", "-c", script], agent="job"), seen.outcome) == (125, "failed")
    assert capfd.readouterr().out == "on\n"
