"""What the record keeps of a command's output, wherever that goes."""

import os
import select
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.keeper import relay
from ops_agents.output.file import read_kept
from ops_agents.output.folder import path_of
from ops_agents.wrapper.following import FollowedFile
from ops_agents.wrapper.reading import OutputTail
from ops_bus.events.runs import LegEnded, LegStarted, SessionSeen
from tests.support.processes import eventually, is_gone, running
from tests.support.watch import COMMAND
from tests.support.wrapper import overheard, wrap

OPENS_A_SESSION = """echo '{"type": "thread.started", "thread_id": "S"}'"""


@pytest.fixture
def seen(monkeypatch):
    return overheard(monkeypatch)


@pytest.fixture
def log(tmp_path):
    (path := tmp_path / "log").write_text("yesterday\n")
    return path


@contextmanager
def writing_to(descriptor):
    saved = os.dup(1)
    os.dup2(descriptor, 1)
    os.close(descriptor)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def read_to_the_end(reader, writer):
    def drain():
        while relay._read(reader, relay.CHUNK):
            pass
        os.close(reader)

    threading.Thread(target=drain, daemon=True).start()
    return writer


def kept_lines(home):
    kept = read_kept(path_of(home, "r1"))
    return kept.since(0)[0].decode().splitlines() if kept else []


OUTPUTS = {
    "pipe": lambda log: read_to_the_end(*os.pipe()),
    "terminal": lambda log: read_to_the_end(*os.openpty()),
    "file": lambda log: os.open(log, os.O_WRONLY | os.O_TRUNC),
    "log": lambda log: os.open(log, os.O_WRONLY | os.O_APPEND),
    "nowhere": lambda log: os.open(os.devnull, os.O_WRONLY),
}


@pytest.mark.parametrize("output", OUTPUTS)
def test_both_ends_of_a_flood_are_kept_with_the_error_that_followed(seen, home, log, output):
    home.config.write_text("record.output_megabytes = 1")
    with writing_to(OUTPUTS[output](log)):
        wrap(["sh", "-c", "seq 300000; echo broken >&2"], agent="job", run_id="r1")
    lines = seen.of(LegEnded)[0].output.splitlines()
    assert sorted(lines) == [*map(str, range(299982, 300001)), "broken"]
    eventually(lambda: {"300000", "broken"} <= set(kept_lines(home)))
    assert kept_lines(home)[:2] == ["1", "2"] and path_of(home, "r1").stat().st_size <= 10**6
    assert sum("of output left out here" in line for line in kept_lines(home)) == 1


def test_each_use_of_an_id_adds_masked_output_and_reports_its_command(seen, home, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "zebra-quartz-77")
    wrap(["printenv", "DB_PASSWORD"], agent="job", run_id="r1")
    wrap(["echo", "--token", "abc123def456"], agent="job", run_id="r1")
    first, between, second = kept_lines(home)
    assert (first, second) == ("[masked]", "--token [masked]") and "the command starts at" in between
    assert [each.command for each in seen.of(LegStarted)] == ["printenv DB_PASSWORD", "echo --token [masked]"]


def test_nothing_is_kept_if_no_text_is_recorded(seen, home):
    home.config.write_text("record.text = false")
    assert wrap(["echo", "private"], agent="job") == 0
    assert not home.output.exists() and "private" not in repr(seen.events)


def test_a_command_runs_as_ever_where_nothing_can_be_kept(seen, home, capfd):
    home.output.write_text("not a folder")
    assert (wrap(["sh", "-c", "echo said; exit 3"], agent="job"), capfd.readouterr().out) == (
        3,
        "said\n",
    )


@pytest.mark.parametrize("output", ["nowhere", "log"])
def test_output_is_kept_after_the_wrapper_is_killed_and_no_helper_stays(home, log, output):
    script = "echo before; until [ -e go ]; do sleep 0.02; done; echo after"
    argv = [*COMMAND, "run", "--agent", "job", "--run-id", "r1", "sh", "-c", script]
    with os.fdopen(OUTPUTS[output](log), "wb") as out, running(argv, cwd=log.parent, stdout=out) as wrapper:
        eventually(lambda: kept_lines(home) == ["before"])
        family = psutil.Process(wrapper.pid).children(recursive=True)
        wrapper.kill()
        wrapper.wait()
        (log.parent / "go").touch()
        eventually(lambda: all(is_gone(each.pid) for each in family))
    assert kept_lines(home)[0] == "before" and kept_lines(home)[-1] == "after"


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_scripts_stream_is_read(seen, log, output):
    with writing_to(OUTPUTS[output](log)):
        wrap(["sh", "-c", OPENS_A_SESSION], agent="job")
    assert [each.session for each in seen.of(SessionSeen)] == ["S"]


@pytest.mark.parametrize("output", ["log", "file"])
def test_what_another_job_writes_to_the_same_file_is_not_taken_for_the_commands(seen, log, output):
    other = f"until [ -e began ]; do sleep 0.02; done; {OPENS_A_SESSION}; touch written; exec sleep 600"
    own = "cd $0; touch began; until [ -e written ]; do sleep 0.02; done; echo mine"
    with writing_to(OUTPUTS[output](log)), running(["sh", "-c", other], cwd=log.parent):
        wrap(["sh", "-c", own, str(log.parent)], agent="job")
    assert (seen.of(LegEnded)[0].output, seen.of(SessionSeen), seen.outcome) == ("mine", [], "done")


def test_kept_output_says_when_another_job_has_opened_its_log_since(seen, home, log):
    other = "until [ -e began ]; do sleep 0.02; done; exec >>log; echo theirs; touch written; exec sleep 600"
    own = "cd $0; touch began; until [ -e written ]; do sleep 0.02; done; echo mine"
    with running(["sh", "-c", other], cwd=log.parent), writing_to(OUTPUTS["log"](log)):
        wrap(["sh", "-c", own, str(log.parent)], agent="job", run_id="r1")
    assert f"others write to {log} too" in kept_lines(home)[0] and kept_lines(home)[-1] == "mine"


def test_a_log_is_followed_past_a_brief_writer_and_through_its_rotation(log):
    with log.open("ab") as given:
        file = FollowedFile([given.fileno()])

        def after(own):
            os.write(file.writer, own)
            return b"".join(file.read(list, lambda: True))

        assert after(b"one\ntwo\n") == b"one\ntwo\n"
        os.truncate(log, 0)
        assert after(b"three\n") == b"three\n"
        subprocess.run(["echo", "another's"], stdout=given)
        assert after(b"") == b""
        file.close()


def test_a_log_that_is_cut_and_grows_past_its_old_end_is_read_from_its_start(log):
    with log.open("ab") as given:
        file = FollowedFile([given.fileno()])
        os.truncate(log, 0)
        os.write(file.writer, b"login: password=Hunter2Xq99zz\n")
        assert b"".join(file.read(list, lambda: True)) == b"login: password=Hunter2Xq99zz\n"
        file.close()


@pytest.mark.parametrize("output", ["log", "file"])
@pytest.mark.parametrize("before", ["true", "echo starting the nightly backup of everything", "echo hi"])
def test_an_error_that_reopens_the_log_is_kept(seen, home, log, output, before):
    with writing_to(OUTPUTS[output](log)):
        script = f"{before}; echo 'Error: no route to db' > /dev/stdout; exit 1"
        wrap(["sh", "-c", script], agent="job", run_id="r1")
    assert seen.of(LegEnded)[0].output.splitlines()[-1] == kept_lines(home)[-1] == "Error: no route to db"


@pytest.mark.parametrize("output", ["pipe", "log"])
def test_lines_that_a_filter_has_yet_to_pass_on_are_kept(seen, home, log, output, monkeypatch):
    monkeypatch.setattr("ops_agents.wrapper.child._QUIET", 60)
    monkeypatch.setattr("ops_agents.wrapper.child._FILTERS_END_WITHIN", 60)
    with writing_to(OUTPUTS[output](log)):
        script = "exec > >(sleep 0.3; cat); echo 'Error: the cause'; exit 1"
        wrap(["bash", "-c", script], agent="job", run_id="r1")
    assert [seen.of(LegEnded)[0].output] == kept_lines(home) == ["Error: the cause"]


def test_an_error_does_not_join_an_unfinished_line():
    tail = OutputTail()
    tail.add(b"working... ")
    tail.add(b"fatal: bad thing\n", is_error=True)
    assert tail.text().splitlines()[-1] == "fatal: bad thing"


def test_an_agent_cli_whose_output_is_lost_goes_on_and_has_failed(tmp_path):
    (cli := tmp_path / "claude").write_text("seq 99999 && touch finished")
    cli.chmod(0o755)
    line = "ulimit -f 200; exec $0 -B -m ops_console run --agent job ./claude update >out"
    done = subprocess.run(
        ["bash", "-c", line, sys.executable], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    )
    assert (done.returncode, (tmp_path / "finished").exists()) == (1, True)
    assert "output could not be written: File too large" in done.stderr


def test_a_write_error_that_is_not_a_closed_reader_fails_the_run(seen):
    with writing_to(
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).detach()
    ):  # It has no address to send to.
        status = wrap(["echo", "lost"], agent="job")
    assert (status, seen.outcome) == (1, "failed") and "could not be written" in seen.reason


@given(st.lists(st.integers(0, 2 * select.PIPE_BUF), max_size=9), st.booleans())
def test_a_line_that_a_pipe_takes_whole_is_written_whole(lengths, is_ended):
    chunk = b"\n".join(b"x" * each for each in lengths) + b"\n" * is_ended
    pieces = relay._whole_lines(chunk)
    assert b"".join(pieces) == chunk and all(each.endswith(b"\n") for each in pieces[:-1])
    assert all(len(each) <= select.PIPE_BUF or b"\n" not in each[:-1] for each in pieces)
