"""A reviewer, a config file or hooks that do not work are never "nothing needs you"."""

import json
from types import SimpleNamespace

import httpx
import pytest

from ops_console.doctor import examine
from ops_console.rules.challenges.rows import Review
from ops_console.rules.watch.nights import Night
from ops_console.service.deliveries import _message
from tests.support.commands import cli
from tests.support.processes import eventually
from tests.support.watch import QUICK, watching


def review_of(watch, title):
    finding = watch.json("findings", "add", title, "--evidence", title, "--agent", "scout")["id"]
    return eventually(lambda: [each for each in watch.rows(Review, parent=finding) if not each.is_open])[0]


def needs(watch, status):
    return [(each["kind"], each["text"]) for each in watch.json("report", status=status)["needs_you"]]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ('cli = "codex"\ncwd = "gone"', "is not a folder"),
        ('command = "no-such-reviewer"', "no-such-reviewer is not found"),
    ],
)
def test_a_reviewer_that_cannot_start_is_warned_of_and_needs_you(tmp_path, settings, cause):
    with watching(tmp_path / "home") as watch:
        watch.configure(f'{QUICK}[agents.fixer]\ncommand = "no-such-job"\n[review]\n{settings}')
        applied = watch.cli("config", "apply")
        assert "is in force" in applied.stdout
        assert "Warning: reviewer: it cannot start" in applied.stderr and cause in applied.stderr
        assert "Warning: job fixer: it cannot start: no-such-job is not found" in applied.stderr
        review_of(watch, "Slow cart")
        ((kind, text),) = needs(watch, 1)
        assert kind == "broken_reviewer" and cause in text


def test_a_script_that_never_gives_a_verdict_needs_you_the_third_time(tmp_path):
    with watching(tmp_path / "home", f'{QUICK}[review]\ncommand = "true"') as watch:
        review_of(watch, "Slow cart")
        review_of(watch, "Lost mail")
        assert needs(watch, 0) == []
        review_of(watch, "Wrong date")
        assert [kind for kind, _ in needs(watch, 1)] == ["broken_reviewer"]


def test_the_review_names_the_cause_of_its_failed_run(tmp_path):
    command = json.dumps(["sh", "-c", "echo 'Error: invalid API key' >&2; exit 1"])
    with watching(tmp_path / "home", f"{QUICK}[review]\ncommand = {command}") as watch:
        for title in "Slow cart", "Lost mail", "Wrong date":
            review_of(watch, title)
        eventually(lambda: all("invalid API key" in each.reason for each in watch.rows(Review)))
        assert [kind for kind, _ in needs(watch, 1)] == ["failed"]


@pytest.mark.parametrize("settings", ['cli = "codex"\nallow = ["uname"]', 'command = "codex"'])
def test_the_doctor_looks_for_the_reviewer_on_the_services_path(tmp_path, monkeypatch, settings):
    (tmp_path / "codex").touch(mode=0o755)
    monkeypatch.setenv("PATH", "/usr/sbin:/usr/bin:/bin")
    with watching(tmp_path / "home", f"{QUICK}[review]\n{settings}") as watch:
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
        result = next(each for each in examine(watch.home) if each.check == "reviewer")
    assert result.verdict == "failed" and "the service's environment" in result.remedy


def test_a_config_that_is_not_in_force_needs_you(tmp_path, monkeypatch):
    with watching(tmp_path / "home") as watch:
        watch.configure(f'{QUICK}[agents.fixer]\ncommand = "true"\ncron = "0 1 1 7 *"')
        ((kind, text),) = needs(watch, 1)
        assert kind == "config" and "agents.fixer" in text
        assert "Warning" not in watch.cli("config", "apply").stderr
        monkeypatch.setenv("TZ", "Pacific/Chatham")  # The caller's zone is no edit.
        assert needs(watch, 0) == []
        watch.configure('[findings]\ncapp = "3"')
        assert "findings.capp" in watch.cli("report", status=1).stdout
        night = watch.rows(Night)[0]
        title, body, *_ = _message(watch.home, SimpleNamespace(kind="report", about=night.id), night.at + 60)
        assert "1 needs you" in title and "config check" in body and "capp" not in body
    watch.configure("[findings]\ncap = 7")
    assert needs(watch, 0) == []  # `up` will apply it.


def test_hooks_that_are_turned_off_are_a_blind_spot(tmp_path, monkeypatch):
    def spots(*args):
        found = json.loads(cli("report", *args, "--json").stdout)["blind_spots"]
        return [each["text"] for each in found if each["kind"] == "hooks_off"]

    monkeypatch.setenv("HOME", str(tmp_path))
    settings = tmp_path / ".claude/settings.json"
    settings.parent.mkdir()
    for unattached in "{ // A comment", '{"disableAllHooks": true}', "{}":
        settings.write_text(unattached)
        assert spots() == []
    cli("attach", "claude-code")
    assert spots() == []
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"disableAllHooks": True}))
    (text,) = spots()
    assert "claude-code" in text and "turns all hooks off" in text
    assert spots("--night", "2020-01-01") == []


def test_an_edited_command_needs_you_until_it_is_applied(tmp_path, monkeypatch):
    def counted():
        page = httpx.get(watch.json("status")["metrics_url"]).text
        return float(page.partition("\nops_needs_you ")[2].split()[0])

    job = f"{QUICK}[agents.fixer]\ncommand = "
    with watching(tmp_path / "home", f'{job}"true"') as watch:
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("TZ", "Pacific/Chatham")
            elsewhere.chdir(tmp_path)
            assert needs(watch, 0) == [] and counted() == 0
        watch.configure(f'{job}"echo opensesame"')
        ((kind, text),) = needs(watch, 1)
        assert kind == "config" and "[agents]" in text and "opensesame" not in text
        assert watch.json("config", "check")["edits_not_in_force"] == ["[agents]"]
        assert counted() == 1
        assert watch.json("config", "apply")["replay"] is None
        assert needs(watch, 0) == [] and counted() == 0
        watch.configure(f'{job}"true"\n[bus]\nretention = "1d"')
        assert "but for [bus]" in watch.cli("config", "apply").stderr
        assert "`ops-console down`" in needs(watch, 1)[0][1]
        watch.configure("[findings]\ncapp = 3")
        assert len(needs(watch, 1)) == counted() == 1
