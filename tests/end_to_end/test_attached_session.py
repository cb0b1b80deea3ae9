"""A stand-in for Claude Code, attached by the real command and watched by a real service."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest

from ops_agents.hooks.spool import NOTES, Spool
from ops_console.rules.runs.rows import Run
from tests.support.paths import PROGRAMS, ROOT
from tests.support.processes import eventually
from tests.support.sessions import command_in
from tests.support.transcripts import ClaudeFile, text, tool_use
from tests.support.watch import COMMAND

# Runs the hook for each payload on its input, and prints a line for each answer.
AGENT = """
import subprocess, sys
for payload in sys.stdin:
    hook = subprocess.run(sys.argv[1], shell=True, input=payload, text=True, stdout=subprocess.PIPE)
    print(hook.stdout.strip() or "null", flush=True)
"""


@pytest.fixture
def hook(watch, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    watch.cli("attach", "claude-code")
    return command_in(tmp_path / ".claude" / "settings.json")


@contextmanager
def session(watch, hook, file, wrapper=()):
    def fire(event, **fields):
        ids = {"session_id": file.envelope["sessionId"], "transcript_path": str(file.path)}
        print(json.dumps({"hook_event_name": event, **ids, **fields}), file=agent.stdin, flush=True)
        return json.loads(agent.stdout.readline())

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [*wrapper, sys.executable, "-c", AGENT, hook], env=watch.environment, **pipes
    ) as agent:
        fire("SessionStart", source="startup")
        fire("UserPromptSubmit")
        yield agent, fire


def seen(watch, id, **expected):
    def matches():
        run = watch.get(Run, id)
        return run and all(getattr(run, name) == value for name, value in expected.items()) and run

    return eventually(matches)


def test_a_session_is_counted_nudged_and_lost_when_it_is_killed(watch, hook, tmp_path):
    file = ClaudeFile(tmp_path / "one.jsonl", "one").user()
    with session(watch, hook, file) as (agent, fire):
        file.reply("m1", tool_use("a")).result("a").reply("m2", text("Done."))
        fire("PostToolUse", tool_name="Bash", tool_response="ok")
        fire("Stop", last_assistant_message="Done.")
        run = seen(watch, "one", state="idle", turns=2, tool_calls=1)
        assert (run.tokens.output, run.cost_usd > 0) == (20, True)
        watch.cli("runs", "nudge", "one")
        assert "operator" in str(eventually(lambda: fire("UserPromptSubmit")))
        seen(watch, "one", state="running", nudges=1)
        agent.kill()
        seen(watch, "one", state="lost")


def test_hooks_wrapper_and_import_make_one_run(watch, hook, tmp_path):
    file = ClaudeFile(tmp_path / "two.jsonl", "two").user().reply("m1", stop="end_turn")
    with session(watch, hook, file, [*COMMAND, "run", "--agent", "nightly", "--run-id", "r2", "--"]) as (
        _,
        fire,
    ):
        assert fire("Stop", last_assistant_message="")["decision"] == "block"
        file.reply("m2", stop="end_turn")
        assert fire("Stop", last_assistant_message="") is None
        fire("SessionEnd")
    seen(watch, "r2", state="silent_stop", turns=2, nudges=1)
    watch.cli("import", file.path)
    assert (watch.get(Run, "two"), watch.get(Run, "r2").tokens.output) == (None, 20)


def test_a_session_seen_as_a_stream_through_hooks_and_in_an_import_counts_once(watch, hook, tmp_path):
    imports = {"PYTHONPATH": str(ROOT), "PYTHONSAFEPATH": "1"}
    (tmp_path / "claude").symlink_to(PROGRAMS / "hooked_cli.py")
    claude = [sys.executable, tmp_path / "claude", "-p", "Go.", "--output-format=stream-json"]
    subprocess.run(
        [*COMMAND, "run", "--agent", "nightly", "--run-id", "r3", "--", *claude],
        env=watch.environment | imports | {"HOOK": hook, "PLAY": str(tmp_path)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    eventually(lambda: not Spool(watch.home.folder).names(NOTES))
    seen(watch, "r3", state="done")
    watch.cli("import", tmp_path / "streamed.jsonl")
    run = seen(watch, "r3", state="done")
    assert (run.legs, run.turns, run.tool_calls, run.nudges, run.compactions) == (1, 3, 1, 1, 1)
    assert (run.tokens.output, run.tokens.cache_read) == (30, 300)
    assert (watch.get(Run, "streamed"), (tmp_path / "answers").read_text()) == (None, "")
