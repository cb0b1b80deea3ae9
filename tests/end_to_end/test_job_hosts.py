"""Jobs on several hosts: the soak's storm in small, and commands that only one host has."""

import shutil
from datetime import UTC, datetime
from random import Random

import pytest

from ops_console.rules.runs.rows import Run
from tests.support.due_times import Job
from tests.support.job_site import MAIN, job_site
from tests.support.job_storm import CLEAN, Storm
from tests.support.processes import eventually

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="the shifted clock needs a C compiler")

BEGINS = datetime(2027, 10, 31, 0, tzinfo=UTC).timestamp()  # 02:00 in Berlin, for the first time.
SHARED = [Job("fixed", "30 2 * * *"), Job("wild", "30 * * * *"), Job("interval", every=1800)]
OF_B = [Job("remote", "0 * * * *"), Job("asked")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    commands = {MAIN: [], "a": SHARED, "b": SHARED + OF_B}
    folder = tmp_path_factory.mktemp("site")
    with job_site(folder, SHARED + OF_B, commands, begins=BEGINS, lost_after=6) as site:
        yield site


def ended(site, run):
    return eventually(lambda: (row := site.service.get(Run, run)) and not row.is_open and row)


def test_each_due_time_starts_one_run_while_processes_are_killed_and_an_hour_repeats(site):
    storm = Storm(site, Random(1), aimed=0.5, blind=0.5)
    storm.drive(BEGINS + 5700)
    assert storm.verdict() == CLEAN
    assert [len(site.starts(job.name)) for job in site.jobs] == [1, 2, 3, 1, 0]
    assert [line.host for line in site.starts("remote")] == ["b"]


def test_a_job_is_started_and_retried_on_the_only_host_that_has_its_command(site):
    first = ended(site, site.service.json("agents", "start", "asked")["id"])
    second = ended(site, site.service.json("runs", "retry", first.id)["id"])
    assert [(line.run, line.host) for line in site.starts("asked")] == [(first.id, "b"), (second.id, "b")]


def test_a_wrapped_run_is_retried_on_the_host_that_ran_it(site, tmp_path):
    command = ["sh", "-c", "echo $OPS_CONSOLE_HOME >> homes"]
    options = ("--agent", "own", "--run-id", "own")
    assert site.hosts["a"].spawn("run", *options, "--", *command, cwd=tmp_path).wait() == 0
    retry = site.service.json("runs", "retry", ended(site, "own").id)["id"]
    assert ended(site, retry).state == "done"
    assert (tmp_path / "homes").read_text().split() == [str(site.hosts["a"].home.folder)] * 2
