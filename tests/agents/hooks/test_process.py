"""The hook's command, run through a shell as a CLI runs it."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.clis.settings import for_a_shell, hook_command
from ops_agents.hooks import quick_json
from ops_agents.hooks.spool import INBOXES, NOTES, SESSIONS, Spool
from tests.support.sessions import Night, fire


@pytest.fixture
def command(home):
    return for_a_shell(hook_command("claude-code", "claude-code", home.folder))


def outcome(result):
    return result.returncode, result.stdout, result.stderr


def test_the_hook_reports_the_agents_process_and_not_the_shell_between(command, home):
    assert outcome(fire(command, "SessionStart")) == (0, "", "")
    spool = Spool(home.folder)
    assert [spool.read(NOTES, name)["origin"]["pid"] for name in spool.names(NOTES)] == [os.getpid()]


def test_the_home_is_the_one_attached_whatever_its_name(tmp_path):
    folder = tmp_path / "it's a $(home)"
    fire(
        for_a_shell(hook_command("codex", "codex", folder)), "SessionStart", env={"PATH": os.environ["PATH"]}
    )
    assert len(Spool(folder).names(NOTES)) == 1


@pytest.mark.parametrize(
    "payload", [b"", b"\xff{", b"[]", b'{"hook_event_name": 1}', b"[" * 100_000], ids=len
)
def test_a_broken_payload_is_met_with_silence(command, payload):
    assert outcome(subprocess.run(command, shell=True, input=payload, capture_output=True)) == (0, b"", b"")


@pytest.mark.parametrize("missing", [sys.executable, "entry.py"])
def test_an_uninstalled_hook_blocks_nothing(command, missing):
    assert outcome(fire(command.replace(missing, missing + "-gone"), "PreToolUse")) == (0, "", "")


def test_a_nudge_that_cannot_be_remembered_is_not_sent(command, home):
    (home.folder / "hooks").write_text("not a folder")
    assert outcome(fire(command, "Stop", last_assistant_message="")) == (0, "", "")


@pytest.mark.parametrize("damage", ["{", "[]", '{"leg": "x", "messages": [7, {"kind": "nudge"}]}'])
def test_damaged_files_do_not_keep_the_hook_from_its_work(command, home, damage):
    for kind, name in (SESSIONS, "s1"), (INBOXES, "claude-code"):
        (home.folder / Spool(home.folder).path(kind, name)).write_text(damage)
    assert json.loads(fire(command, "Stop", last_assistant_message="").stdout)["decision"] == "block"


def test_a_hook_that_is_stuck_gives_up_by_itself(command, home):
    with Spool(home.folder).locked("s1"):
        assert outcome(fire(command, "Stop", last_assistant_message="")) == (0, "", "")


def test_parallel_hooks_lose_no_call_and_deliver_a_message_once(command, home):
    message = {"id": "m-1", "kind": "nudge", "text": "Hurry."}
    spool = Spool(home.folder)
    spool.write(INBOXES, "claude-code", {"messages": [message]})
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: fire(command, "PostToolUse", tool_response=f"{n}\ud800"), range(8)))
    assert sum("Hurry." in result.stdout for result in results) == 1
    night = Night(home)
    night.publish = lambda event, agent, **_: night.timeline.agent(agent, event)  # No such message was sent.
    assert (night.run().tool_calls, night.run().legs) == (8, 1)


def test_the_hook_loads_nothing_slow_and_nothing_that_could_reach_a_network(command):
    python, *rest = shlex.split(command.split(' "$PPID"')[0])
    traced = fire(shlex.join([python, "-X", "importtime", *rest, "1"]), "Stop", last_assistant_message="")
    loaded = {line.rpartition("|")[2].strip().split(".")[0] for line in traced.stderr.splitlines()}
    assert "ops_agents" in loaded
    assert not loaded & {
        "socket",
        "_socket",
        "subprocess",
        "typing",
        "re",
        "collections",
        "pathlib",
        "dataclasses",
        "ops_bus",
        "site",
    }


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8))
def test_the_hooks_json_is_that_of_the_standard_library(value):
    assert (
        json.loads(quick_json.dumps(value)) == value == quick_json.loads(json.dumps(value, indent=1).encode())
    )
