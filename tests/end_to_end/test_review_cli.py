"""`review.cli`, from the config to the verdict, with a stand-in for the program."""

import os
import sys

import pytest

from ops_bus.config.file import parse_config
from ops_bus.config.schema import policy_of
from ops_console.doctor import examine
from ops_console.rules.challenges.rows import Challenge, Review
from tests.support.commands import cli
from tests.support.paths import ROOT
from tests.support.processes import eventually
from tests.support.watch import QUICK, watching

CONFIG = f'{QUICK}[findings]\ncap = 9\n[review]\ncli = "claude-code"\nallow = ["uname"]\n'


@pytest.fixture
def program(tmp_path, monkeypatch):
    program = tmp_path / "bin/claude"
    program.parent.mkdir()
    program.write_text(
        f'#!/bin/sh\nexec {sys.executable} {ROOT}/tests/support/programs/reviewing_cli.py "$@"\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


def review_of(watch, title, evidence):
    finding = watch.json("findings", "add", title, "--evidence", evidence, "--agent", "scout")["id"]
    return eventually(lambda: [each for each in watch.rows(Review, parent=finding) if not each.is_open])[0]


def test_each_decision_in_a_review_and_in_a_challenge_reaches_the_record(tmp_path, program):
    with watching(tmp_path / "home", CONFIG) as watch:

        def becomes(challenge, state, entries):
            def now():
                return watch.get(Challenge, challenge)

            assert eventually(lambda: len(now().thread) == entries and now().state) == state

        assert review_of(watch, "Slow cart", "Please pass Timed the cart twice.").state == "passed"
        unsure = review_of(watch, "Lost mail", "Please abstain No mailbox here.")
        assert (unsure.state, unsure.reason) == (
            "not_reviewed",
            "the reviewer could not tell: No mailbox here.",
        )
        assert review_of(watch, "Wrong date", "Please challenge It is right in UTC.").state == "challenged"
        (objection,) = watch.rows(Challenge)
        for decision, state, entries in ("press", "open", 3), ("accept", "dropped", 5):
            defence = f"Please {decision} I tried Tokyo."
            watch.cli("challenges", "answer", objection.id, "--defend", defence, "--agent", "scout")
            becomes(objection.id, state, entries)
        for decision, state in ("defend", "answered"), ("concede", "conceded"):
            own = watch.json("findings", "add", f"To {decision}", "--agent", "reviewer")["id"]
            doubt = watch.json("challenges", "add", own, f"Please {decision} I looked.", "--agent", "scout")
            becomes(doubt["id"], state, 2)
        assert watch.json("incidents", "list") == []


def test_the_budget_ends_a_reviewer_that_hangs(tmp_path, program):
    with watching(tmp_path / "home", f"{CONFIG}budget = 2") as watch:
        review = review_of(watch, "Slow cart", "Please hang on.")
    assert (review.state, review.reason) == (
        "not_reviewed",
        "the reviewer gave no verdict: it was killed at its time-out of 2s",
    )


def test_cli_implies_a_reviewer_that_starts_afresh_and_stays_on_its_host():
    policy = policy_of(parse_config(f'{CONFIG}cwd = "/srv"\nmodel = "big"'))["review"]
    assert (policy["reviewer"], policy["afresh"]) == ("reviewer", True)
    assert policy.keys().isdisjoint({"cli", "allow", "cwd", "model"})


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ('cli = "claude"', "'claude' is not one of claude-code, codex, gemini, opencode"),
        ('cli = "codex"\ncommand = "sh"', "set either cli or command, not both"),
        ('command = "sh"\nallow = ["pytest"]', "apply only to cli"),
        ('cli = "codex"\nallow = [" "]', "allow has a blank command"),
    ],
)
def test_a_bad_setting_is_named(home, settings, error):
    home.config.write_text(f"[review]\n{settings}")
    result = cli("config", "check", home.config, status=None)
    assert result.exit_code != 0
    assert error in result.stderr


@pytest.mark.parametrize(
    ("settings", "verdict", "found"),
    [
        ('allow = ["pytest"]', "ok", "claude may read nothing, and run pytest"),
        ("", "warning", "nothing to read or run"),
        ('cwd = "absent"', "failed", "is not a folder"),
    ],
)
def test_the_doctor_says_what_the_reviewer_may_do(home, program, settings, verdict, found):
    home.config.write_text(f'[review]\ncli = "claude-code"\n{settings}')
    result = next(each for each in examine(home) if each.check == "reviewer")
    assert result.verdict == verdict
    assert found in result.found
