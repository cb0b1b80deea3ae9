"""The example of a new agent CLI, put into a copy of the package with no other change."""

import json
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from ops_console.rules.runs.rows import Run
from tests.support.paths import PROGRAMS, ROOT
from tests.support.processes import eventually
from tests.support.sessions import command_in, fire
from tests.support.transcripts import append
from tests.support.watch import watching

FILES = {f"toy/{file.name}": file.read_text() for file in (ROOT / "tests/support/toy_cli").glob("*.py")}
PROMPT, REPLY = map(json.loads, re.findall(r'^{"toy".*', FILES["toy/__init__.py"], re.MULTILINE))
HOOKS_ONLY = {name.replace("toy", "bare"): code.replace("toy", "bare") for name, code in FILES.items()}
HOOKS_ONLY["bare/cli.py"] += "del Toy.stream, Toy.transcript, Toy.transcript_glob\n"


@pytest.fixture(scope="module")
def watch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    package = shutil.copytree(ROOT / "agents/ops_agents", folder / "ops_agents")
    for name, code in (FILES | HOOKS_ONLY).items():
        (package / "clis" / name).parent.mkdir(exist_ok=True)
        (package / "clis" / name).write_text(code)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        patch.setenv("HOME", str(folder))
        with watching(folder / "home") as running:
            running.user = folder
            yield running


def command(watch, *args):
    """Its output. In a process of its own, since this one has the package without the new folder."""
    with watch.spawn(*args, stdout=subprocess.PIPE, text=True, stdin=subprocess.DEVNULL) as process:
        return process.stdout.read()


def records(session, at=None, **reply):
    common = {"toy": session, "at": at or datetime.now(UTC).isoformat()}
    return [PROMPT | common, REPLY | common | reply]


def ended(watch, id):
    run = eventually(lambda: (run := watch.get(Run, id)) and not run.is_open and run)
    return run.state, run.turns, run.tokens.output


def test_it_is_wrapped_and_resumed_after_an_empty_reply(watch, tmp_path, monkeypatch):
    toy = tmp_path / "toy"
    toy.symlink_to(PROGRAMS / "fake_cli.py")
    monkeypatch.setenv("PLAY", str(tmp_path))
    later = "2100-01-01T00:00:00Z"  # Records from before an execution would be the session's history.
    acts = [records("s1", later, text=""), records("s1", later, id="m2")]
    (tmp_path / "acts.json").write_text(json.dumps(acts))
    command(watch, "run", "--agent", "fixer", "--run-id", "wrapped", "--", sys.executable, toy, "-p", "Go.")
    assert ended(watch, "wrapped") == ("done", 2, 24)
    _, resumed = map(json.loads, (tmp_path / "calls.jsonl").read_text().splitlines())
    assert resumed[:3] == ["--resume", "s1", "-p"]


def test_it_is_imported(watch, tmp_path):
    command(watch, "import", append(tmp_path / "s2.jsonl", *records("s2")))
    assert ended(watch, "s2") == ("done", 1, 12)


@pytest.mark.parametrize(("cli", "tokens"), [("toy", 12), ("bare", 0)])
def test_it_is_attached_with_or_without_a_reader(watch, cli, tokens):
    assert f"now attached as {cli}" in command(watch, "attach", cli)
    hook, file = command_in(watch.user / f".{cli}/settings.json"), watch.user / f".{cli}/sessions/{cli}.jsonl"
    session = {"session_id": cli, "transcript_path": str(file), "env": watch.environment}
    fire(hook, "SessionStart", **session)
    append(file, *records(cli))
    fire(hook, "Stop", last_assistant_message=REPLY["text"], **session)
    fire(hook, "SessionEnd", **session)
    assert ended(watch, cli) == ("done", 1, tokens)


def test_the_doctor_knows_it_and_it_is_detached(watch):
    command(watch, "attach", "toy")
    assert f"attached in {watch.user}/.toy" in command(watch, "doctor")
    assert "Removed the hooks" in command(watch, "detach", "toy")
