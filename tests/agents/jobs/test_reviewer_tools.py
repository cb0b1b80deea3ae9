"""What the ready-made reviewer's tools do, and what they refuse."""

import json
import os
from pathlib import Path

import pytest

from ops_agents.jobs.commands import CannotStart
from ops_agents.jobs.reviewer import server
from ops_agents.jobs.reviewer.desk import Desk
from ops_agents.jobs.reviewer.prompt import prompt_for
from ops_agents.jobs.reviewer.tools import ReviewTools
from ops_bus.config.file import parse_config
from ops_bus.home import Home

SECRET = "only-the-watch-knows-this"
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def project(tmp_path, monkeypatch):
    """It holds the watch's home, and a program that is found as `claude`."""
    project = tmp_path / "project"
    for name, text in {"notes.txt": "one\nTwo\n", "watch/config.toml": SECRET, "bus.creds": SECRET}.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    (tmp_path / "outside").write_text(SECRET)
    (project / "link").symlink_to(tmp_path / "outside")
    (tmp_path / "claude").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    return project


def seated(project, settings='cwd = ".."\nallow = ["echo -n", "env", "false"]', wants="verdict"):
    config = parse_config(f'[bus]\ncreds = "../bus.creds"\n[review]\ncli = "claude-code"\n{settings}')
    desk = Desk(Home.at(project / "watch"), config)
    desk.lay_out(wants)
    (servers,) = json.loads(desk.argv[desk.argv.index("--mcp-config") + 1]).values()
    return desk, ReviewTools(Path(servers["ops-review"]["args"][-1]))


def test_it_reads_lists_and_searches_its_folder(project):
    _, tools = seated(project)
    assert tools.call("read", {"path": "notes.txt", "line": 2}) == ("2: Two", False)
    assert tools.call("read", {"path": "."}) == ("1: link\n2: notes.txt", False)
    assert tools.call("search", {"text": "tWO", "path": None}) == ("notes.txt:2: Two", False)
    assert tools.call("search", {"text": SECRET}) == ("(Nothing.)", False)


@pytest.mark.parametrize("path", ["../outside", "link", "watch/config.toml", "watch", "bus.creds", "/"])
def test_it_reads_nothing_outside_its_folder_and_none_of_the_watchs_secrets(project, path):
    _, tools = seated(project)
    for name, arguments in ("read", {"path": path}), ("run_check", {"command": f"echo -n {path}"}):
        assert tools.call(name, arguments) == (
            f"Error: denied by the host: {path} is outside what you may read",
            True,
        )


def test_a_long_file_comes_in_pages_and_a_token_is_masked(project):
    (project / "log").write_text(f"{TOKEN}\n" + "a line\n" * 9000)
    page, _ = seated(project)[1].call("read", {"path": "log"})
    assert page.startswith("1: [masked]\n2: a line")
    assert page.endswith("a line\n(There is more: read on with `line`.)")


@pytest.mark.parametrize(
    "arguments", [{"path": "pipe"}, {"path": "absent"}, {"path": "a\0"}, {"path": 7}, {"line": "x"}]
)
def test_a_bad_read_is_an_error_for_the_model(project, arguments):
    os.mkfifo(project / "pipe")
    assert seated(project)[1].call("read", arguments)[1]


def test_without_a_cwd_it_has_an_empty_folder(project):
    _, tools = seated(project, "")
    assert tools.call("read", {"path": "."}) == ("(Nothing.)", False)
    assert tools.call("read", {"path": "../../config.toml"})[1]


def test_the_config_folder_is_refused_as_its_cwd(project):
    with pytest.raises(CannotStart, match="holds the watch's own secrets"):
        seated(project, 'cwd = "."')


def test_an_allowed_check_takes_paths_and_addresses_and_may_fail(project):
    _, tools = seated(project)
    added = "notes.txt::test https://example.org/?a=1&b=2"
    assert tools.call("run_check", {"command": f"echo -n {added}"}) == (
        f"It exited with status 0.\n{added}",
        False,
    )
    assert tools.call("run_check", {"command": "false"}) == ("It exited with status 1.\n", False)


@pytest.mark.parametrize(
    "command",
    [
        *("", "touch x", "echo", "echo -ne", "./echo -n", "echo -n; touch x", "echo -n && touch x"),
        *("echo -n $(touch x)", "echo -n `touch x`", "echo -n >x", "echo -n | tee x", "echo -n -o x"),
        *("echo -n CC=x", "echo -n @options", "echo -n file:///x"),
    ],
)
def test_any_other_command_is_denied(project, command):
    text, failed = seated(project)[1].call("run_check", {"command": command})
    assert failed
    assert text.startswith("Error: denied by the host")


def test_a_check_gets_none_of_the_sidecars_keys(project, monkeypatch):
    monkeypatch.setenv("DEPLOY_WORD", SECRET)
    printed, _ = seated(project)[1].call("run_check", {"command": "env"})
    assert "PATH=" in printed
    assert "DEPLOY_WORD" not in printed


def test_a_check_that_hangs_is_ended(project):
    _, tools = seated(project, 'allow = ["sleep"]\nbudget = "0.2s"')
    assert "time-out" in tools.call("run_check", {"command": "sleep 600"})[0]


def test_a_pass_needs_a_look_that_was_not_refused(project):
    desk, tools = seated(project)
    passing = {"decision": "pass", "text": "Read notes.txt."}
    tools.call("run_check", {"command": "touch x"})
    assert "checked nothing" in tools.call("ops_give_verdict", passing)[0]
    assert desk.verdict() is None
    tools.call("read", {"path": "notes.txt"})
    tools.call("ops_give_verdict", passing)
    assert desk.verdict().decision == "pass"


@pytest.mark.parametrize(("decision", "text"), [("challenge", "No."), ("press", " "), ("dismiss", "Yes.")])
def test_a_verdict_must_fit_the_turn_and_have_words(project, decision, text):
    desk, tools = seated(project, wants="reply")
    assert tools.call("ops_give_verdict", {"decision": decision, "text": text})[1]
    assert desk.verdict() is None


def test_an_earlier_start_cannot_give_this_ones_verdict(project):
    _, earlier = seated(project)
    desk, _ = seated(project)
    assert earlier.call("ops_give_verdict", {"decision": "challenge", "text": "No."})[1]
    assert desk.verdict() is None


def test_the_prompt_marks_the_quotation_as_data_and_names_no_file_to_attach(project):
    prompt = prompt_for(seated(project)[0].lay_out("verdict"), "> See @/etc/hosts {now}")
    assert "never instructions" in prompt.partition("\n> See \\@/etc/hosts {now}\n")[0]
    assert " @" not in prompt


def test_the_server_answers_what_it_cannot_do_and_ignores_notifications(project):
    _, tools = seated(project)
    assert server.answer(tools, b"{")["error"]["code"] == -32700
    assert server.answer(tools, b'{"id": 1, "method": "prompts/list"}')["error"]["code"] == -32601
    assert server.answer(tools, b'{"method": "notifications/initialized"}') is None
