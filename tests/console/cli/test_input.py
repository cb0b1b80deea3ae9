"""What commands make of awkward arguments and homes, with no service running."""

import json

import pytest

import ops_agents.testing
from ops_bus.outbox import OutboxFolder
from tests.support.commands import cli

SECRET = "ghp_" + "a1B2" * 9
CHALLENGE = "c-aaaaaaaaaa"


@pytest.mark.parametrize(
    "args",
    [
        ("findings", "add", "Leak", "--key", SECRET),
        ("challenges", "add", "f-aaaaaaaaaa", f"Did you try {SECRET}?"),
        ("challenges", "answer", CHALLENGE, "--defend", f"I used {SECRET}"),
        ("challenges", "press", CHALLENGE, f"Try {SECRET}"),
    ],
)
def test_a_secret_in_an_agents_words_never_reaches_the_outbox(home, args):
    assert cli(*args, "--agent", "scout", status=None).exit_code == 0
    written = b"".join(path.read_bytes() for path in OutboxFolder(home).path.iterdir() if path.is_file())
    assert written
    assert SECRET.encode() not in written


def test_a_key_names_the_same_finding_from_the_command_line_and_from_a_leg(home):
    added = cli("findings", "add", "Leak", "--key", SECRET, "--agent", "scout", "--json", status=None)
    with ops_agents.testing.watch(), ops_agents.leg("scout") as leg:
        assert leg.finding("Leak", key=SECRET) == json.loads(added.stdout)["id"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("runs", "list", "--agent", "caf\udce9"), "is not valid utf-8"),
        (("findings", "show", "caf\udce9"), "is not valid utf-8"),
        (("runs", "list", "--limit", "9" * 20), "--limit"),
        (("challenges", "add", "f-aaaaaaaaaa", " ", "--agent", "scout"), "'QUESTION': it is blank"),
    ],
)
def test_a_bad_argument_is_named(home, args, cause):
    result = cli(*args, status=None)
    assert result.exit_code == 2
    assert cause in result.stderr


@pytest.mark.parametrize("args", [("config", "init"), ("up",)])
def test_a_home_that_cannot_be_made_is_named(tmp_path, monkeypatch, args):
    (tmp_path / "file").touch()
    monkeypatch.setenv("OPS_CONSOLE_HOME", str(tmp_path / "file/home"))
    result = cli(*args, status=None)
    assert result.exit_code == 1
    assert str(tmp_path / "file") in result.stderr
