"""What release 0.1.0 left with agents: installed hooks, a checkpoint, and the names in its manual."""

import json
import os
import pkgutil
import subprocess

import pytest

import ops_agents
from tests.release.stored import CHECKPOINT

SETTINGS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}


def hooks_of(release, cli):
    """The command lines, by event."""
    hooks = json.loads((release.user / SETTINGS[cli]).read_text()).get("hooks", {})
    return {event: [each["command"] for group in hooks[event] for each in group["hooks"]] for event in hooks}


def fire(release, cli, event, session, **fields):
    """What the installed command line answers. Only its own words tell it where the home is."""
    (command,) = hooks_of(release, cli)[event]
    payload = json.dumps({"session_id": session, "cwd": "/project", "hook_event_name": event, **fields})
    environment = {"PATH": os.defpath, "HOME": str(release.user)}
    return subprocess.check_output(command, shell=True, input=payload, text=True, env=environment)


def notes_of(release):
    return sorted((release.home.folder / "hooks" / "notes").iterdir())


@pytest.mark.parametrize("cli", SETTINGS)
def test_each_installed_hook_runs_and_leaves_a_note(release, cli):
    for event in hooks_of(release, cli):
        if event == "SubagentStop":  # It only named a transcript, which is now found from its parent's.
            continue
        before = notes_of(release)
        fire(release, cli, event, "new", last_assistant_message="It is fixed.")
        (note,) = set(notes_of(release)) - set(before)
        origin = json.loads(note.read_text())["origin"]
        assert (origin["cli"], origin["agent"], origin["session"]) == (cli, cli, "new")


def test_a_hook_remembers_that_it_has_nudged(release):
    assert "block" in fire(release, "claude-code", "Stop", "new", last_assistant_message="")
    assert (
        fire(release, "claude-code", "Stop", "silent", last_assistant_message="", stop_hook_active=True) == ""
    )
    assert json.loads(notes_of(release)[-1].read_text())["outcome"] == "silent_stop"


def test_a_hook_passes_on_only_the_mail_that_was_still_waiting(release):
    answer = fire(release, "gemini", "AfterTool", "mailed", tool_name="pwd", tool_response="/project")
    assert "Look at the till." in answer
    assert "Look at the cart." not in answer


def test_doctor_finds_the_hooks_in_order(release):
    verdicts = {result["check"]: result["verdict"] for result in release.json("doctor", status=None)}
    assert [verdicts.get(check) for check in ("record", "config", *SETTINGS)] == ["ok"] * 5


@pytest.mark.parametrize("cli", SETTINGS)
def test_attaching_again_adds_no_second_hook(release, cli):
    release.cli("attach", cli)
    assert {len(commands) for commands in hooks_of(release, cli).values()} == {1}


def test_detach_removes_the_hooks(release):
    release.cli("detach")
    assert [hooks_of(release, cli) for cli in SETTINGS] == [{}, {}, {}]


def test_a_successor_resumes_from_the_checkpoint(release):
    runs = {event.get("run") for events in release.expected["outbox"].values() for event in events}
    with ops_agents.leg("crawler", scope="shop.example", resume=release.expected["token"]) as leg:
        assert (leg.number, leg.run_id in runs) == (2, True)
        assert repr(leg.checkpoint) == repr(CHECKPOINT)  # Unlike `==`, it tells a set from a frozenset.


def test_the_names_in_the_manual_still_import(release):
    for name in release.expected["documented"]:
        assert pkgutil.resolve_name(name)
