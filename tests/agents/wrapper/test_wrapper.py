"""Plain commands under the wrapper."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.legs.endings import OWN_RESULT
from ops_agents.wrapper import reading
from ops_agents.wrapper.legs import TAIL_LINES
from ops_agents.wrapper.listener import Listener
from ops_agents.wrapper.run import reserved
from ops_bus.events.runs import LegEnded, LegStarted, MessageReceived, Progressed
from tests.support.commands import cli
from tests.support.processes import eventually, frozen, is_gone, running
from tests.support.wrapper import overheard, wrap

WRAPPER = [sys.executable, "-c", "from ops_console.cli import main; main()", "run", "--agent", "job", "--"]


@pytest.fixture
def seen(monkeypatch):
    return overheard(monkeypatch)


def sh(script, **options):
    return wrap(["sh", "-c", script], agent="job", **options)


@pytest.mark.parametrize(
    ("script", "code", "status", "outcome"),
    [("true", 0, 0, "done"), ("exit 7", 7, 7, "failed"), ("kill -9 $$", -9, 137, "failed")],
)
def test_the_exit_status_is_passed_on_and_decides_the_outcome(seen, script, code, status, outcome):
    assert sh(script) == code
    (ending,) = seen.of(LegEnded)
    assert (ending.outcome, ending.exit_status, ending.inferred) == (outcome, status, True)


def test_a_command_that_cannot_be_run_is_a_failed_run(seen, tmp_path):
    assert [wrap([name], agent="job") for name in ("no-such-program", str(tmp_path))] == [127, 126]
    assert seen.outcome == "failed"
    assert "Permission denied" in seen.reason


def test_both_streams_pass_unchanged_and_the_last_lines_are_kept_masked(seen, capfdbinary):
    secret = "sk-" + "a" * 30
    sh(f"seq 100000; printf '\\377{secret}'; echo trouble >&2")
    out, err = capfdbinary.readouterr()
    assert out.endswith(b"\n100000\n\xff" + secret.encode()) and out.count(b"\n") == 100_000
    assert err == b"trouble\n"
    output = seen.of(LegEnded)[0].output
    assert "100000\n" in output and secret not in output
    assert len(output.splitlines()) == TAIL_LINES


def test_record_text_false_keeps_the_output_off_the_bus(seen, home):
    home.config.write_text("record.text = false")
    sh("echo private")
    assert seen.of(LegEnded)[0].output == ""


@pytest.mark.parametrize("prelude", ["", "trap '' INT TERM;"])
def test_the_budget_ends_the_whole_process_group(seen, capfd, prelude):
    assert sh(f"{prelude} sleep 600 & echo $!; wait", budget=1, grace=0.2) == 124
    assert (seen.outcome, seen.of(LegStarted)[0].budget) == ("out_of_time", 1)
    background = int(capfd.readouterr().out)
    assert eventually(lambda: is_gone(background))


def test_a_command_that_exits_0_when_interrupted_is_still_out_of_time(seen, capfd):
    sh("trap 'echo saved; exit 0' INT; sleep 600 & wait", budget=1)
    assert (seen.outcome, capfd.readouterr().out) == ("out_of_time", "saved\n")


def test_a_background_process_that_holds_the_pipe_neither_delays_the_end_nor_is_killed(seen, capfd):
    sh("sleep 600 & echo $!")
    background = int(capfd.readouterr().out)
    assert not is_gone(background)
    os.kill(background, signal.SIGKILL)


def test_a_stop_interrupts_and_a_nudge_that_cannot_be_delivered_is_not_acknowledged(seen):
    seen.send("nudge", "Hurry.")
    seen.send("stop", "Stopped by ada.")
    sh("exec sleep 600")
    assert (seen.outcome, seen.reason) == ("stopped", "Stopped by ada.")
    assert seen.of(MessageReceived) == [MessageReceived(message="m-1")]


def test_the_command_learns_its_run_and_not_an_outer_one(seen, capfd, monkeypatch):
    monkeypatch.setenv("OPS_BUDGET", "1")
    sh('echo "$OPS_AGENT $OPS_RUN_ID $OPS_LEG $OPS_SCOPE $OPS_BUDGET."', run_id="r-1", scope="shop")
    assert capfd.readouterr().out == "job r-1 1 shop .\n"


def test_a_reader_that_has_stalled_does_not_hold_off_the_budget():
    argv = [*WRAPPER[:-1], "--budget", "0.2", "yes"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as wrapper:
        assert wrapper.wait(60) == 124


@pytest.mark.parametrize(
    "words",
    ["--agent a", "-- true", "--agent a.b true", "--agent a --budget 0 true", "--agent a --run-id= true"],
)
def test_wrong_usage_exits_2(words):
    assert cli("run", *words.split(), status=None).exit_code == 2


@given(st.lists(st.text("ab\n", min_size=1).map(str.encode)))
def test_lines_do_not_depend_on_how_the_output_was_chunked(chunks):
    read = []
    lines = reading.LineSplitter(lambda line: read.append(line) or True)
    for chunk in [*chunks, b""]:
        lines.add(chunk)
    assert read == b"".join(chunks).split(b"\n")


def test_a_line_past_the_limit_is_skipped(monkeypatch):
    monkeypatch.setattr(reading, "MAX_LINE_BYTES", 4)
    read = []
    lines = reading.LineSplitter(lambda line: read.append(line) or True)
    for chunk in (b"a\nbbb", b"bbb", b"b\nc\n"):
        lines.add(chunk)
    assert read == [b"a", b"c"]


@pytest.mark.parametrize(("outcome", "status"), [("done", 0), ("silent_stop", 1)])
def test_strict_exits_1_unless_the_run_is_done(seen, outcome, status):
    word = json.dumps({"type": "leg_ended", "outcome": outcome})
    assert sh(f"echo '{word}' | {sys.executable} -m ops_console emit", strict=True) == status
    assert seen.outcome == outcome


@pytest.mark.parametrize(("order", "outcome"), [((0, 1), "done"), ((1, 0), "failed")])
def test_a_part_answers_for_the_sessions_before_it_and_no_later_one(
    seen, tmp_path, monkeypatch, order, outcome
):
    poll = Listener.poll

    def poll_and_tell(self, *args, **options):
        is_done = self.has_a_finished_part
        poll(self, *args, **options)
        for name, has_seen in [("session", self.sessions.current), ("part", is_done)]:
            if has_seen:
                (tmp_path / name).touch()

    monkeypatch.setattr(Listener, "poll", poll_and_tell)
    monkeypatch.chdir(tmp_path)
    lines = (
        '{"type": "thread.started", "thread_id": "S"}\n{"type": "turn.failed", "error": {"message": "No."}}'
    )
    steps = [
        f"echo '{lines}'; until [ -e session ]; do sleep 0.02; done",
        f"echo done Fine. >$OPS_NOTES/{OWN_RESULT}; until [ -e part ]; do sleep 0.02; done",
    ]
    sh("; ".join(steps[each] for each in order))
    assert seen.outcome == outcome


def test_a_done_that_a_script_emits_does_not_hide_its_failure(seen):
    word = json.dumps({"type": "leg_ended", "outcome": "done"})
    assert sh(f"echo '{word}' | {sys.executable} -m ops_console emit; exit 3") == 3
    assert seen.outcome == "failed"


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ("kill -TERM $WRAPPER; exec sleep 60", "stopped"),
        ("trap '' TERM; kill -TERM $WRAPPER; sleep 2; exit 3", "failed"),
        ("trap '' HUP; kill -HUP $WRAPPER; sleep 2", "done"),
    ],
)
def test_a_signal_stops_a_run_only_if_it_ends_the_command(seen, script, outcome):
    sh(f"WRAPPER={os.getpid()}; {script}")
    assert seen.outcome == outcome


def test_only_a_signal_from_outside_stops_a_script():
    # In the last two the keeper is frozen, and so finds the sender gone.
    freeze = 'until [ "$(readlink /proc/$PPID/cwd)" = / ]; do sleep 0.02; done; kill -STOP $PPID'
    scripts = [
        "trap : TERM; kill 0; exit 3",
        "x=$(kill 0)",
        "(trap '' TERM; kill 0; sleep 0.1) & wait",
        f"{freeze}; trap : TERM; (kill 0); kill -CONT $PPID; exit 3",
        "echo $PPID; exec sleep 600",
    ]
    program = """import pytest, sys; from tests.support.wrapper import overheard, wrap
seen = overheard(pytest.MonkeyPatch())
print(*[wrap(["sh", "-c", script], agent="job") and seen.outcome for script in sys.argv[1:]])"""
    argv = [sys.executable, "-c", program, *scripts]
    with running(argv, start_new_session=True, stdout=subprocess.PIPE, text=True) as job:
        keeper = psutil.Process(int(job.stdout.readline()))
        eventually(lambda: keeper.cwd() == "/")
        with frozen(keeper.pid):
            subprocess.run(["sh", "-c", f"kill -TERM -{job.pid}"], check=True)
        assert job.stdout.read().split() == [*["failed"] * 4, "stopped"]


@pytest.mark.parametrize(
    ("script", "shows_progress"), [("sleep 0.3; echo 1; sleep 1", True), ("sleep 1", False)]
)
def test_a_plain_command_that_prints_is_making_progress(seen, home, script, shows_progress):
    home.config.write_text("legs.no_progress_after = 1")
    sh(script)
    assert len(seen.of(Progressed)) == shows_progress


def test_a_run_id_that_is_in_use_or_another_agents_is_not_used_again():
    with reserved("nightly", "backup") as first, reserved("nightly", "backup") as overlapping:
        assert first == "nightly" != overlapping
    with reserved("nightly", "other") as borrowed:
        assert borrowed != "nightly"
    with reserved("nightly", "backup") as next_night:
        assert next_night == "nightly"
