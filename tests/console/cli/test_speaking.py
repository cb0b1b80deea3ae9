"""Who a command speaks as, against a real service."""

import pytest

from ops_bus.events.labels import HookFired
from ops_bus.events.runs import LegEnded
from ops_console.publishing import Publisher
from ops_console.rules.incidents import Incident
from ops_console.rules.labels import Label
from ops_console.rules.tasks.rows import Task
from tests.support.commands import cli, cli_json

IN_A_RUN = {"OPS_AGENT": "fixer", "OPS_RUN_ID": "r-1"}
IN_A_STEP = {"OPS_AGENT": "fixer", "OPS_JOB": "1"}


@pytest.mark.parametrize("inside", [IN_A_RUN, IN_A_STEP])
def test_an_agent_takes_none_of_the_operators_decisions(watch, inside):
    task = cli_json("tasks", "add", "Mend it", "--done-when", "It works")["id"]
    with Publisher(watch.home) as publisher:
        publisher.add(LegEnded(run="r-0", outcome="failed"), "fixer")
        publisher.write([HookFired(id="h-1", hook="lint")])
    incident = watch.rows(Incident)[0].id
    finding = cli_json("findings", "add", "It is down", "--evidence", "500", env=inside)["id"]
    for words in (
        ["tasks", "close", task],
        ["tasks", "close", task, "--drop"],
        ["tasks", "retry", task],
        ["tasks", "edit", task, "--done-when", ""],
        ["incidents", "ack", incident],
        ["incidents", "label", incident, "false_positive"],
        ["fires", "label", "h-1", "false_positive"],
        ["agents", "mute", "fixer", "--for", "1h"],
        ["findings", "dismiss", finding],
        ["config", "apply"],
    ):
        assert "only the operator may" in cli(*words, env=inside, status=1).stderr, words
    assert (watch.get(Task, task).state, watch.get(Incident, incident).state) == ("open", "open")
    assert not watch.rows(Label)


def test_it_is_told_so_while_no_service_runs(home):
    assert "speak as the agent fixer" in cli("config", "apply", env=IN_A_RUN, status=1).stderr


def test_a_shell_that_only_names_an_agent_is_still_the_operators(watch):
    task = cli_json("tasks", "add", "By hand", env={"OPS_AGENT": "fixer"})
    assert task["source"] == "operator"
    assert cli_json("tasks", "close", task["id"], env={"OPS_AGENT": "fixer"})["state"] == "done"
    assert cli_json("tasks", "add", "From a step", env=IN_A_STEP)["source"] == "fixer"


def test_upkeep_works_under_watch_but_no_list_closes_the_task_at_hand(watch, tmp_path):
    path = tmp_path / "backlog.csv"
    path.write_text("id,subject,status\nA,First,open\nB,Second,open\n")
    cli("tasks", "import", path, "--source", "backlog", env=IN_A_RUN)
    path.write_text("id,subject,status\nA,First,done\nB,Second,done\n")
    result = cli("tasks", "import", path, "--source", "backlog", env=IN_A_RUN | {"OPS_TASK_ID": "A"})
    assert "task at hand" in result.stderr
    assert [watch.get(Task, each).state for each in "AB"] == ["open", "done"]
    for words in (["backup", "create"], ["audit"], ["tasks", "sync"]):
        cli(*words, env=IN_A_RUN)


def test_an_agent_neither_forgets_nor_settles_nor_replaces_a_list(watch, tmp_path):
    ours, theirs, own = (tmp_path / f"{name}.csv" for name in ("ours", "theirs", "own"))
    ours.write_text(text := "id,subject,done_when,parent\nX,Epic,check:lint,\nY,Part,,X\nZ,Other,,\n")
    theirs.write_text("id,subject,done_when\nX,Epic,It looks right\n")
    own.write_text("id,subject,status\nX,Epic,dropped\nY,Part,done\n")
    for path in (ours, theirs):
        cli("tasks", "import", path, "--source", path.stem)
    in_a_worker = IN_A_RUN | {"OPS_TASK_ID": "Y"}
    for inside, *words in (
        (IN_A_RUN, "forget", "ours"),
        (IN_A_RUN, "settle", "X", "--use", "theirs"),
        (in_a_worker, "import", own, "--source", "ours"),
        (in_a_worker, "import", theirs, "--source", "theirs", "--same-ids"),
    ):
        assert "only the operator may" in cli("tasks", *words, env=inside, status=1).stderr, words
    cli("tasks", "import", own, "--source", "own", "--same-ids", env=in_a_worker)
    assert [watch.get(Task, each).state for each in "XYZ"] == ["waiting", "open", "open"]
    assert (ours.read_text(), watch.get(Task, "X").done_when) == (text, "check:lint")
