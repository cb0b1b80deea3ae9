"""What a budget or a stop ends, and what it leaves alone."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from ops_agents.keeper.family import Family
from ops_agents.keeper.standing import threads_of
from ops_agents.wrapper.notes import fresh_notes
from ops_bus.server import LocalServer
from ops_console.health import find_service
from ops_console.service.launching import stop_service
from tests.support.job_terminal import hearing
from tests.support.processes import APART, eventually, is_gone, running
from tests.support.wrapper import overheard, wrap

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
    return wrap(["sh", "-c", f"{script} exec sleep 600"], agent="job", grace=0.2)


def test_a_stop_ends_every_descendant_and_no_stranger(seen, pids):
    with running(["sleep", "600"]) as stranger:  # In the command's process group.
        assert stopped_when(lambda: len(pids()) == len(ESCAPES), seen, " ".join(ESCAPES.values())) == 130
        assert stranger.poll() is None
    assert (list(map(is_gone, pids())), seen.reason) == ([True] * len(ESCAPES), "Stopped by ada.")


linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It takes /proc.")


@linux_only
@pytest.mark.skipif(not shutil.which("perl"), reason="Perl is not installed.")
def test_a_server_that_sets_its_title_is_spared_only_if_it_was_set_apart(seen, pids):
    server = """perl -e '$0 = "server"; open F, ">>pids"; print F "$$\\n"; close F; sleep 600'"""
    script = f"OPS_FAMILY= {server} & until [ -s pids ]; do sleep 0.02; done; {server} &"
    stopped_when(lambda: len(pids()) == 2, seen, script)
    assert list(map(is_gone, pids())) == [False, True]


@linux_only
def test_a_process_whose_first_thread_has_exited_is_ended(seen, pids):
    program = """import ctypes, os, threading, time
threading.Thread(target=time.sleep, args=[600]).start()
print(os.getpid(), flush=True)
ctypes.CDLL(None).pthread_exit(0)"""
    stopped_when(
        lambda: pids() and is_gone(pids()[0]), seen, f"{APART} {sys.executable} -Sc '{program}' >pids &"
    )
    assert len(threads_of(pids()[0])) <= 1


@linux_only
@pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed.")
def test_a_session_that_another_opened_in_the_jobs_tmux_server_is_spared(seen, pids):
    tmux = "tmux -S socket -f /dev/null"

    def has_a_guest():
        eventually(pids)
        subprocess.run([*tmux.split(), "new", "-d", f"({STAYS} &); {STAYS}"], check=True)
        return eventually(lambda: len(pids()) == 3)

    stopped_when(has_a_guest, seen, f"{tmux} new -d {STAYS};")
    assert list(map(is_gone, pids())) == [True, False, False]
    assert "(tmux: server, which others may be using)" in seen.reason


def test_the_budget_holds_and_nothing_stays_when_the_wrapper_is_killed(pids):
    script = f"trap 'touch asked' INT; echo $OPS_NOTES >notes; {STAYS} & kill -9 $0; wait"
    line = f'exec {sys.executable} -m ops_console run --agent job --budget 2 sh -c "$0" $$'
    assert subprocess.run(["sh", "-c", line, script], preexec_fn=hearing).returncode == -signal.SIGKILL
    eventually(lambda: not Path(Path("notes").read_text().strip()).exists())
    assert is_gone(pids()[0]) and Path("asked").exists()


def test_the_notes_of_a_killed_wrapper_go_with_the_next_run(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with fresh_notes() as in_use:
        abandoned = shutil.copytree(in_use.folder, f"{in_use.folder}-copy")
        with fresh_notes():
            assert (Path(in_use.folder).exists(), Path(abandoned).exists()) == (True, False)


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
    wrap(["sh", "-c", script, sys.executable], agent="job")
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
    assert (wrap(["sh", "-c", script], agent="job"), seen.outcome) == (125, "failed")
    assert capfd.readouterr().out == "on\n"
