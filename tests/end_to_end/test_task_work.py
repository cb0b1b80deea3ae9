"""Sensors, workers and checks as real processes, set up through the config alone."""

import json
import shutil
import subprocess

import pytest

from ops_console.rules.tasks.rows import Task
from tests.support.paths import ROOT
from tests.support.processes import eventually, is_gone
from tests.support.timeline import incidents
from tests.support.watch import watching

EXAMPLE = ROOT / "examples" / "worktree"
CONFIG = """
[legs]
heartbeat = "0.6s"
lost_after = "40s"
[tasks]
max_attempts = 2
retry_after = 0.1
review_every = 1
[findings]
file_when = "at-once"

[sensors.audit]
command = "cat audit.jsonl"
[workers.fixer]
command = ["sh", "-c", 'cat > "fixed-$OPS_TASK_KEY"']
sources = ["audit"]
concurrency = 3
[checks.fixed]
command = ["sh", "-c", 'test -e "fixed-$OPS_TASK_KEY" || { echo "no fixed-$OPS_TASK_KEY"; exit 1; }']

[sensors.fails]
command = ["sh", "-c", "echo no route >&2; exit 3"]
retry_after = 0.1
incident_after = 2
[sensors.spins]
command = ["sh", "-c", "trap '' TERM; while :; do :; done"]
timeout = 0.3
[sensors.hangs]
command = ["sh", "-c", "sleep 600 & echo $! > hanging; wait"]
timeout = 600
[sensors.steady]
command = "true"
every = 1
[sensors.orphans]
command = ["echo", '{"type": "task", "subject": "Mend it", "parent": "nothing"}']
[sensors.keyless]
command = "touch ran-without-key"
env = { API_KEY = " " }
credentials = ["API_KEY"]

[workers.coder]
sources = ["code"]
before = "./worktree.sh create"
command = ["./worktree.sh", "work", "sh", "-c", 'echo "$OPS_TASK_SUBJECT" > "$OPS_TASK_KEY"']
verify = "./worktree.sh check test ! -e harmful"
after = "./worktree.sh merge"
env = { REPOSITORY = "site" }

[workers.talker]
sources = ["talk"]
command = ["sh", "-c", "echo signed in with $DOOR"]
env = { DOOR = "open-sesame" }
credentials = ["DOOR"]

[workers.broken]
sources = ["elsewhere"]
command = "no-such-program"
"""
AUDIT = [
    {"type": "task", "subject": "Audit of the site", "key": "audit"},
    *(
        {
            "type": "task",
            "subject": f"Mend page {n}",
            "key": f"{n}",
            "parent": "audit",
            "done_when": "check:fixed",
        }
        for n in range(7)
    ),
    {"type": "finding", "title": "The logo is blurred", "key": "logo"},
    {"type": "claim", "key": "pages", "value": 7, "method": "crawl", "counts": "broken pages"},
]


def git(site, *args):
    return subprocess.run(["git", "-C", site, *args], check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    (folder / "audit.jsonl").write_text("\n".join(map(json.dumps, AUDIT)))
    shutil.copy(EXAMPLE / "worktree.sh", folder)
    git(folder, "init", "--quiet", "site")
    for name, value in (
        ("user.name", "test"),
        ("user.email", "test@example.com"),
        ("commit.gpgsign", "false"),
    ):
        git(folder / "site", "config", name, value)
    git(folder / "site", "commit", "--allow-empty", "--message", "Begin")
    with watching(folder, CONFIG) as watch:
        yield watch
    if (folder / "hanging").exists():
        eventually(lambda: is_gone(int((folder / "hanging").read_text())))


def reaches(night, task_id, state):
    eventually(lambda: night.get(Task, task_id).state in ("done", "blocked"), 120)
    task = night.json("tasks", "show", task_id)
    assert task["state"] == state, task["reason"]
    return task


def results(night, sensor, count=1):
    def ended():
        found = [
            each for each in night.json("sensors", "show", sensor)["results"] if each["state"] != "running"
        ]
        return len(found) >= count and found

    return eventually(ended)


def await_incidents(night, kind):
    return eventually(lambda: incidents(night, kind))


def test_an_audit_of_seven_items_is_worked_and_closes_itself_through_its_checks(night):
    (result,) = results(night, "audit")
    assert (result["tasks"], result["findings"], result["claims"]) == (8, 1, 1)
    parent = eventually(lambda: [task for task in night.rows(Task) if task.key == "audit"])[0]
    audit = reaches(night, parent.id, "done")
    assert (audit["verified_by"], audit["cycles"], audit["attempts"]) == ("its subtasks: 7 done", 7, [])
    items = night.json("tasks", "list", "--parent", parent.id)
    assert [item["verified_by"].startswith("check fixed") for item in items] == [True] * 7
    assert json.loads((night.home.folder / "fixed-3").read_text())["subject"] == "Mend page 3"
    assert [run["state"] for run in night.json("runs", "list") if run["agent"] == "fixer"] == ["done"] * 7


def test_the_workflow_review_proposes_the_recurring_work_once(night):
    (proposal,) = eventually(lambda: night.json("tasks", "list", "--source", "workflow-review"))
    assert (proposal["subject"], proposal["priority"]) == ("Make a named workflow of: Mend page …", 5)
    (pattern,) = night.json("tasks", "patterns")
    night.cli("tasks", "patterns", "--dismiss", pattern["id"][:6])
    results(night, "workflow-review", min(len(results(night, "workflow-review")) + 1, 19))
    assert [task["state"] for task in night.json("tasks", "list", "--source", "workflow-review")] == [
        "dropped"
    ]


def test_while_one_sensor_fails_one_spins_and_one_hangs_the_others_run_and_all_is_recorded(night):
    assert {each["state"] for each in results(night, "steady", 3)} == {"ok"}
    assert results(night, "fails", 2)[0]["reason"] == "exit status 3: no route"
    assert "killed at its time-out" in results(night, "spins")[0]["reason"]
    assert "fails" in [each.key for each in await_incidents(night, "sensor_failing")]
    sensors = {row["name"]: row for row in night.json("sensors")}
    assert (sensors["hangs"]["state"], sensors["steady"]["configured_seconds"]) == ("running", 1)
    assert "every 1s" in night.cli("sensors").stdout


def test_a_sensor_whose_task_is_refused_has_failed(night):
    result = results(night, "orphans")[0]
    assert result["state"] == "failed"
    assert result["reason"].startswith("the service refused 1 of its lines: the parent 'nothing'")


def test_a_missing_credential_is_an_error_and_the_sensor_does_not_run(night):
    assert "the credential API_KEY is not set" in results(night, "keyless")[0]["reason"]
    assert not (night.home.folder / "ran-without-key").exists()


def test_the_worktree_example_merges_only_what_passes_its_health_check(night):
    site, subject = night.home.folder / "site", "Greet $(touch pwned); `touch pwned`"
    good = night.json("tasks", "add", subject, "--key", "greeting", "--source", "code")
    assert "verify command" in reaches(night, good["id"], "done")["verified_by"]
    bad = night.json("tasks", "add", "Break it", "--key", "harmful", "--source", "code")
    attempts = reaches(night, bad["id"], "blocked")["attempts"]
    assert [each["reason"] for each in attempts] == ["verify failed: exit status 1"] * 2
    assert git(site, "log", "--format=%s").splitlines() == [subject, "Begin"]
    assert sorted(path.name for path in site.iterdir()) == [".git", "greeting"]
    assert not list(night.home.folder.rglob("pwned"))
    assert [each.key for each in await_incidents(night, "task_blocked")] == [bad["id"]]


def test_a_credential_that_a_worker_prints_stays_out_of_the_record(night):
    task = night.json("tasks", "add", "Sign in", "--source", "talk")
    (attempt,) = reaches(night, task["id"], "done")["attempts"]
    shown = night.cli("runs", "show", attempt["run"], "--json").stdout
    assert "signed in with $DOOR" in shown and "open-sesame" not in shown


def test_a_worker_that_cannot_start_is_an_incident_and_uses_up_no_attempt(night):
    task = night.json("tasks", "add", "Water the plants", "--source", "elsewhere")
    assert "no-such-program is not found" in await_incidents(night, "worker_unfit")[0].reason
    assert night.get(Task, task["id"]).attempts == 0


def test_a_finding_becomes_a_task_that_the_operator_can_close_only_through_its_check(night):
    (finding,) = eventually(lambda: night.json("findings", "list"))
    task = night.json("tasks", "add", "--finding", finding["id"], "--check", "fixed", "--source", "operator")
    assert f"no fixed-{finding['id']}" in night.cli("tasks", "close", task["id"], status=1).stderr
    (night.home.folder / f"fixed-{finding['id']}").touch()
    assert night.json("tasks", "close", task["id"])["state"] == "done"
    assert night.json("findings", "list")[0]["state"] == "resolved"


def test_no_step_of_a_worker_closes_its_task_as_the_operator(tmp_path):
    config = """
    [tasks]
    max_attempts = 1
    [workers.closer]
    before = ["sh", "-c", "! ops-console tasks close $OPS_TASK_ID --drop"]
    command = ["sh", "-c", "ops-console tasks close $OPS_TASK_ID"]
    verify = ["sh", "-c", "ops-console tasks close $OPS_TASK_ID && echo not yet && exit 3"]
    """
    with watching(tmp_path / "own", config) as watch:
        task = watch.json("tasks", "add", "Close yourself")["id"]
        eventually(lambda: watch.get(Task, task).state not in ("open", "running"))
        assert "verify failed" in watch.get(Task, task).reason
        assert "not yet" in watch.get(Task, task).reason
