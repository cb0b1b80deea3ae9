import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ops_agents.clis.registry import CLIS
from ops_agents.clis.settings import hook_command
from tests.support.commands import cli
from tests.support.sessions import command_in

THEIRS = {"type": "command", "command": "say 完了"}
SETTINGS = {"model": "opus", "hooks": {"Stop": [{"hooks": [THEIRS]}], "Future": []}, "env": {"A": "1"}}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    return tmp_path / "user"


@pytest.fixture
def settings(tmp_path):
    path = tmp_path / "settings.json"
    path.write_text(json.dumps(SETTINGS, indent=2, ensure_ascii=False) + "\n")
    return path


def backups(settings):
    return [path.read_bytes() for path in sorted(settings.parent.glob("*.bak"))]


def test_attaching_keeps_the_rest_backs_up_and_is_idempotent(settings):
    before = settings.read_bytes()
    cli("attach", "claude-code", "--settings", settings)
    once = settings.read_bytes()
    assert "already attached" in cli("attach", "claude-code", "--settings", settings).output
    assert (settings.read_bytes(), backups(settings)) == (once, [before])
    merged = json.loads(once)
    assert merged | {"hooks": SETTINGS["hooks"]} == SETTINGS
    assert merged["hooks"]["Stop"][0] == {"hooks": [THEIRS]}


@pytest.mark.parametrize(
    "saved_as",
    [str, lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text.replace("  ", "\t")],
    ids=["plain", "crlf", "bom and tabs"],
)
def test_detaching_gives_back_the_same_bytes(settings, saved_as):
    settings.write_bytes(before := saved_as(settings.read_text()).encode())
    cli("attach", "codex", "--settings", settings)
    assert settings.read_bytes() != before
    cli("detach", "--settings", settings)
    assert settings.read_bytes() == before


def test_detaching_keeps_a_hook_that_was_put_beside_ours(settings):
    cli("attach", "claude-code", "--settings", settings)
    edited = json.loads(settings.read_text())
    edited["hooks"]["SessionEnd"][0]["hooks"].append(THEIRS)
    settings.write_text(json.dumps(edited))
    cli("detach", "claude-code", "--settings", settings)
    assert json.loads(settings.read_text())["hooks"] == SETTINGS["hooks"] | {
        "SessionEnd": [{"hooks": [THEIRS]}]
    }


def test_attaching_under_another_name_replaces_our_hooks(settings):
    cli("attach", "claude-code", "--settings", settings)
    cli("attach", "claude-code", "--settings", settings, "--agent", "docs")
    assert len(json.loads(settings.read_text())["hooks"]["Stop"]) == 2
    assert " docs " in command_in(settings)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"a": 1,\n // mine\n}', "line 2"),
        (b'{"a": 1, "a": 2}', "given twice"),
        (b"[]", "JSON objects"),
        (b'{"hooks": [1]}', "JSON objects"),
        (b'{"hooks": {"Stop": "x"}}', "hooks.Stop"),
        (b"\xff\xfe{}", "utf-8"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_does_not_parse_is_left_alone(settings, content, cause):
    settings.write_bytes(content)
    result = cli("attach", "claude-code", "--settings", settings, status=None)
    assert (result.exit_code, settings.read_bytes(), backups(settings)) == (2, content, [])
    assert f"{settings} was left alone" in result.output
    assert cause in result.output


def test_a_linked_private_file_stays_linked_and_private(settings, tmp_path):
    link = tmp_path / "link.json"
    link.symlink_to(settings)
    settings.chmod(0o640)
    cli("attach", "gemini", "--settings", link)
    assert (link.is_symlink(), settings.stat().st_mode & 0o777) == (True, 0o640)
    assert command_in(settings, "AfterAgent")


def test_each_cli_has_its_own_file_and_unit_of_time_and_detach_finds_them_all(user):
    files = {
        "claude-code": ".claude/settings.json",
        "codex": ".codex/hooks.json",
        "gemini": ".gemini/settings.json",
    }
    timeouts = []
    for name, file in files.items():
        cli("attach", name)
        timeouts.append(
            json.loads((user / file).read_text())["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"]
        )
    assert timeouts == [3, 3, 3000]
    assert cli("detach").output.count("Removed") == 3
    assert [json.loads((user / file).read_text()) for file in files.values()] == [{}] * 3


def test_settings_that_turn_hooks_off_earn_a_warning(settings):
    settings.write_text('{"disableAllHooks": true}')
    assert "turns all hooks off" in cli("attach", "claude-code", "--settings", settings).stderr


VALUES = st.recursive(
    st.none() | st.integers() | st.text(st.characters(), max_size=4), st.lists, max_leaves=3
)
GROUPS = st.lists(VALUES | st.fixed_dictionaries({"hooks": VALUES}), min_size=1, max_size=2)
HOOKS = st.dictionaries(st.sampled_from(["Stop", "PreToolUse", "Other"]), GROUPS, min_size=1)


@given(rest=st.dictionaries(st.text(max_size=3), VALUES, max_size=3), hooks=HOOKS)
def test_detach_undoes_attach_whatever_the_file_holds(settings, rest, hooks):
    settings.write_text(before := json.dumps(rest | {"hooks": hooks}))
    claude = CLIS["claude-code"]
    assert claude.hook_file(settings).attach(hook_command(claude.name, "a", settings.parent)).changed
    claude.hook_file(settings).detach()
    assert json.loads(settings.read_bytes()) == json.loads(before)


def test_a_file_with_comments_and_none_of_our_hooks_is_no_error_to_detach(settings):
    settings.write_text('// mine\n{"theme": "dark"}')
    result = cli("detach", "--settings", settings)
    assert result.exit_code == 0 and "Nothing is attached" in result.output
