"""Jobs, retries and resumes with a real service, a real sidecar and real processes."""

import json
import os
import signal
import sys
import time

import pytest

from ops_agents.jobs.starts import at_work_for
from ops_bus.events.jobs import StartOrdered
from ops_console.publishing import Publisher
from ops_console.rules.challenges.rows import Challenge
from ops_console.rules.incidents import Incident
from ops_console.rules.jobs.rows import Start
from ops_console.rules.runs.rows import Leg, Run
from ops_console.rules.schedules.agents import Schedule
from tests.support.processes import eventually, is_gone
from tests.support.watch import QUICK, watching

ANSWER = """
import json, subprocess, sys
for each in json.load(sys.stdin)["challenges"]:
    subprocess.run(["ops-console", "challenges", "answer", each["challenge"], "--concede"], check=True)
"""
LINGER = """
import ops_agents, pathlib, time
with ops_agents.leg("lingerer") as leg:
    leg.done()
(said := pathlib.Path("said")).touch()
while said.exists():
    time.sleep(0.05)
"""
CONFIG = f"""{QUICK}
[agents.mender]
command = ["sh", "-c", "echo $GREETING >> tries"]
env = {{ GREETING = "hello" }}
check = "test $(wc -l < tries) -ge 2"
retries = 1
[agents.keyless]
command = "true"
credentials = ["NO_SUCH_KEY"]
[agents.orphan]
command = ["sh", "-c", "echo $$ >> orphans; test $(wc -l < orphans) = 2 || exec sleep 600"]
[agents.author]
command = {json.dumps([sys.executable, "-c", ANSWER])}
[agents.lingerer]
command = {json.dumps([sys.executable, "-c", LINGER])}
[agents.elsewhere]
check = "false"
"""


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    with watching(tmp_path_factory.mktemp("jobs"), CONFIG) as watch:
        yield watch


def ended(watch, run, legs=1):
    return eventually(lambda: (row := watch.get(Run, run)) and not row.is_open and row.legs >= legs and row)


def test_a_job_recovers_from_a_failed_check_and_is_retried_from_its_table(watch):
    first = ended(watch, watch.json("agents", "start", "mender")["id"])
    assert (first.state, first.legs, first.verified_by[:11]) == ("done", 2, "check: test")
    assert [each for each in watch.rows(Incident) if each.agent == "mender"] == []
    assert ended(watch, watch.json("runs", "retry", first.id)["id"]).retry_of == first.id
    assert (watch.home.folder / "tries").read_text() == "hello\n" * 3


def test_a_job_that_cannot_start_is_a_failed_run_that_says_why(watch):
    assert "NO_SUCH_KEY is not set" in watch.cli("agents", "start", "keyless", status=1).stderr
    assert [each.kind for each in watch.rows(Incident) if each.agent == "keyless"] == ["failed"]
    assert "is no job" in watch.cli("agents", "start", "elsewhere", status=1).stderr


def test_a_job_does_not_start_while_the_command_of_its_lost_run_lives(watch):
    run, pids = watch.json("agents", "start", "orphan")["id"], watch.home.folder / "orphans"
    pid = int(eventually(lambda: pids.exists() and pids.read_text()))
    try:
        os.kill(watch.rows(Leg, parent=run)[0].pid, signal.SIGKILL)
        assert ended(watch, run).state == "lost"
        assert "still at work" in watch.cli("runs", "resume", run, status=1).stderr
        assert f"process {pid}" in watch.cli("agents", "start", "orphan", status=1).stderr
        with Publisher(watch.home) as publisher:  # As from a host that cannot see the process.
            publisher.write([StartOrdered(agent="orphan", run="too-soon")])
        eventually(lambda: watch.get(Start, "too-soon/1").state == "dropped")
    finally:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: is_gone(pid))
    watch.cli("runs", "resume", run)
    assert ended(watch, run, legs=2).state == "done"


def test_a_wrapped_run_is_retried_with_its_folder_variables_and_input(watch, tmp_path, monkeypatch):
    (tmp_path / "rows").write_text("row\n")
    monkeypatch.setenv("TARGET", "staging")
    script = "{ echo $TARGET $OPS_SCOPE; cat; } >> seen; test -e mended"
    options = ("--agent", "loader", "--scope", "eu", "--run-id", "load-1")
    with (tmp_path / "rows").open() as rows:
        assert watch.spawn("run", *options, "--", "sh", "-c", script, cwd=tmp_path, stdin=rows).wait() == 1
    ended(watch, "load-1")
    again = ended(watch, watch.json("runs", "retry", "load-1")["id"])
    (tmp_path / "mended").touch()
    assert ended(watch, watch.json("runs", "retry", again.id)["id"]).state == "done"
    assert (tmp_path / "seen").read_text() == "staging eu\nrow\n" * 3
    assert [each.state for each in watch.rows(Incident) if each.agent == "loader"] == ["closed"] * 2


def test_a_job_is_at_work_until_its_command_has_exited_whatever_it_says(watch):
    run = watch.json("agents", "start", "lingerer")["id"]
    eventually((watch.home.folder / "said").exists)
    assert "never overlaps" in watch.cli("agents", "start", "lingerer", status=1).stderr
    (watch.home.folder / "said").unlink()
    assert ended(watch, run).state == "done"


def test_the_check_of_a_lost_run_is_still_its_work(watch, tmp_path):
    options = ("--agent", "checked", "--run-id", "check-1", "--check", "echo $$ > pid; exec sleep 600")
    wrapper, file = watch.spawn("run", *options, "--", "true", cwd=tmp_path), tmp_path / "pid"
    pid = int(eventually(lambda: file.exists() and file.read_text()))
    wrapper.kill()
    wrapper.wait()
    found = at_work_for(["check-1"])
    os.kill(pid, signal.SIGKILL)
    assert found == pid


def test_a_challenged_job_is_started_to_answer(watch):
    finding = watch.json("findings", "add", "The cart is slow", "--agent", "author")["id"]
    asked = watch.json("challenges", "add", finding, "Was the cache cold?", "--agent", "rival")["id"]
    eventually(lambda: watch.get(Challenge, asked).state == "conceded")


@pytest.mark.parametrize(
    ("options", "status"), [(("elsewhere",), 1), (("elsewhere", "--check", "true"), 0), (("mender",), 0)]
)
def test_a_table_without_a_command_has_the_defaults_of_the_wrapper(options, status, watch, tmp_path):
    assert watch.spawn("run", "--agent", *options, "--", "true", cwd=tmp_path).wait() == status


def test_due_times_that_passed_while_the_watch_was_off_are_made_up(tmp_path):
    with watching(tmp_path, f'{QUICK}[agents.prompt]\ncommand = "true"\nevery = "2s"') as watch:
        due = eventually(lambda: watch.get(Schedule, "prompt")).expected_at
        watch.down()
        before = len(watch.rows(Run))
        eventually(lambda: time.time() > due + 2)
        watch.up()
        eventually(lambda: len(watch.rows(Run, state="done")) > before)


def test_a_run_goes_on_through_a_change_of_its_table_and_the_next_has_the_new_command(tmp_path):
    def table(word):
        script = f"echo {word} >> said; until test -e go; do sleep 0.05; done"
        return f'{QUICK}[agents.edited]\ncommand = ["sh", "-c", "{script}"]\nenv = {{ HOME = "/nowhere" }}\n'

    with watching(tmp_path, table("old")) as watch:
        try:
            first = watch.json("agents", "start", "edited")["id"]
            watch.configure(table("new"))
            watch.cli("config", "apply")
        finally:
            (tmp_path / "go").touch()
        assert ended(watch, first).state == "done"
        for word in ("newer", "newest"):
            watch.configure(table(word))
            watch.cli("config", "apply")
            ended(watch, watch.json("agents", "start", "edited")["id"])
        assert (tmp_path / "said").read_text().split() == ["old", "newer", "newest"]
