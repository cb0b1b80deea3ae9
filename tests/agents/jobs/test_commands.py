import json
import sys

import pytest

from ops_agents.intake import Intake
from ops_agents.jobs import sensors
from ops_agents.jobs.commands import CannotStart, CommandRunner
from ops_bus.config.schema import Config
from ops_bus.config.work import CommandTable
from ops_bus.events.tasks import MAX_LINES
from tests.support.processes import eventually_async, is_gone


def read_output(text, scrub=lambda fields: fields):
    return sensors.read_output(text, Intake(Config()), scrub)


ESCAPING = """
import subprocess, time
print(subprocess.Popen(["sleep", "600"], start_new_session=True).pid, flush=True)
with open("/dev/stderr", "wb") as flood:
    while True:
        flood.write(bytes(2**16))
"""


async def test_a_command_that_floods_is_killed_with_the_children_that_left_its_group(home):
    result = await CommandRunner.of(CommandTable(), home).run([sys.executable, "-c", ESCAPING], 120)
    assert "more than the limit" in result.error
    await eventually_async(lambda: is_gone(int(result.output)))


async def test_no_shell_reads_a_command_given_as_text(home):
    result = await CommandRunner.of(CommandTable(), home).run("echo '$HOME  x' ; *", 120)
    assert result.output == b"$HOME  x ; *\n"


async def test_a_credential_stays_out_of_the_error(home):
    place = CommandRunner.of(CommandTable(env={"KEY": "hunter-two"}, credentials=("KEY",)), home)
    assert (await place.run(["sh", "-c", "echo bad $KEY; exit 1"], 120)).error == "exit status 1: bad $KEY"


@pytest.mark.parametrize(
    ("table", "cause"),
    [(CommandTable(credentials=("NO_SUCH_KEY",)), "NO_SUCH_KEY"), (CommandTable(cwd="gone"), "not a folder")],
)
def test_a_command_without_what_it_needs_is_unfit(home, table, cause):
    with pytest.raises(CannotStart, match=cause):
        CommandRunner.of(table, home)


@pytest.mark.parametrize(
    "line",
    [
        "Checking...",
        '{"subject": "no type"}',
        '{"type": "task", "subject": " "}',
        '{"type": "task", "subject": "a", "priority": 0}',
        '{"type": "task", "subject": "a", "not_before": "soon"}',
        '{"type": "stop_ordered", "run": "r-1"}',
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_a_bad_line_is_named_and_costs_no_other(line):
    good = '{"type": "task", "subject": "a", "parent": null, "not_before": "1970-01-02"}'
    events, error = read_output(f"{good}\r\n\n{line}\n{good}")
    assert [event.not_before for event in events] == [86400, 86400]
    assert error.startswith("line 3 is not a task, finding or claim")


def test_too_many_lines_are_refused():
    line = '{"type": "finding", "title": "a"}\n'
    assert len(read_output(line * MAX_LINES)[0]) == MAX_LINES
    assert "limit" in read_output(line * (MAX_LINES + 1))[1]


def test_a_secret_in_a_sensors_finding_is_masked():
    secret = "ghp_" + "a1B2" * 9
    (finding,), _ = read_output(f'{{"type": "finding", "title": "Leak", "evidence": "saw {secret}"}}')
    assert finding.evidence.startswith("saw ") and secret not in finding.evidence


def test_a_sensors_tasks_are_masked_and_keep_their_identity_and_parent():
    one, two = (f"ghp_{letter * 36}" for letter in "ab")
    lines = [
        {"subject": "Leaks", "key": one, "detail": one, "done_when": f"{one} is revoked"},
        *({"subject": f"Revoke {secret}", "parent": one} for secret in (one, two)),
    ]
    tasks, _ = read_output("\n".join(json.dumps({"type": "task", **line}) for line in lines))
    parent, first, second = tasks
    assert "ghp_" not in repr(tasks)
    assert (first.parent, first.subject != second.subject) == (parent.key, True)


def test_a_credential_is_removed_however_json_escapes_it(home):
    place = CommandRunner.of(CommandTable(env={"KEY": 'pä"ss/word'}, credentials=("KEY",)), home)
    line = json.dumps({"type": "finding", "title": 'saw pä"ss/word'})
    assert [each.title for each in read_output(line, place.without_credentials)[0]] == ["saw $KEY"]
