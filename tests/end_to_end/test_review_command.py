import json
import os
import re
import subprocess

import pytest

from ops_bus.config.file import parse_config
from ops_bus.config.schema import policy_of
from ops_bus.events.watch import PolicyApplied
from ops_console.publishing import Publisher
from ops_console.rules.challenges.rows import Challenge, Review
from tests.support.processes import eventually
from tests.support.sessions import command_in, fire
from tests.support.watch import QUICK, watching

REVIEWER = """
case "$(cat)" in
  *"> sound"*) ops-console reviews pass "$OPS_REVIEW" --checked "Timed the cart." ;;
  *"> wrong"*) ops-console challenges add "$OPS_TARGET" "It does not reproduce." ;;
esac
"""
CONFIG = f'{QUICK}[review]\ncommand = "sh reviewer.sh"'
SECRET = "ghp_" + "a1B2" * 9


def test_the_sidecar_starts_the_reviewer_afresh_for_each_finding_under_the_policys_name(watch):
    (watch.home.config.parent / "reviewer.sh").write_text(REVIEWER)
    from_another_host = parse_config(f'{QUICK}[review]\nreviewer = "critic"\nafresh = true')
    with Publisher(watch.home) as publisher:
        publisher.write([PolicyApplied(policy=policy_of(from_another_host))])
    for title in ("sound", "wrong", "ignored"):
        watch.cli("findings", "add", title, "--agent", "scout")
    eventually(lambda: not watch.rows(Review, state="pending"), 90)
    verdicts = {review.title: review.state for review in watch.rows(Review)}
    assert verdicts == {"sound": "passed", "wrong": "challenged", "ignored": "not_reviewed"}
    assert len(watch.json("runs", "list", "--agent", "critic")) == 3


def test_a_claim_and_a_verdict_are_masked_and_a_reviews_id_may_be_cut_short(watch):
    claim = watch.json("claims", "add", "hits", "-4", "--agent", "a", "--method", SECRET, "--counts", SECRET)
    (review,) = watch.rows(Review, parent=claim["id"])
    passed = watch.json("reviews", "pass", review.id[:7], "--agent", review.reviewer, "--checked", SECRET)
    assert (claim["value"], passed["state"]) == (-4, "passed")
    assert SECRET not in watch.cli("claims", "show", claim["id"], "--json").stdout


@pytest.mark.parametrize(
    ("command", "cause"), [("~/absent", "cannot start: /"), ("sleep 600", "no verdict in its budget of 1s")]
)
def test_a_reviewer_that_cannot_start_or_finish_says_why(tmp_path, command, cause):
    with watching(tmp_path, f'{QUICK}[review]\ncommand = "{command}"\nbudget = 1') as own:
        own.cli("findings", "add", "Slow", "--agent", "scout")
        (review,) = eventually(lambda: own.rows(Review, state="not_reviewed"))
    assert cause in review.reason


def test_an_attached_reviewer_gets_the_whole_brief_and_a_command_that_works_in_its_session(tmp_path):
    settings, session = tmp_path / "settings.json", {"PATH": os.defpath, "HOME": str(tmp_path)}
    with watching(tmp_path / "home", f'{QUICK}[review]\nreviewer = "critic"') as own:
        own.cli("attach", "claude-code", "--agent", "critic", "--settings", settings)
        own.cli("findings", "add", "Slow", "--agent", "scout", "--evidence", "slow " * 650 + "THE END")
        said = eventually(lambda: fire(command_in(settings), "SessionStart", env=session).stdout)
        brief = json.loads(said)["hookSpecificOutput"]["additionalContext"]
        program = re.search("In place of `ops-console`, run: (.*)", brief)[1]
        arguments = re.search("ops-console (reviews pass .*)", brief)[1].replace(
            "WHAT YOU RAN", "Timed the cart."
        )
        subprocess.run(f"{program} {arguments}", shell=True, env=session, check=True)
        assert [review.state for review in own.rows(Review)] == ["passed"]
    assert "THE END" in brief


def test_a_blank_sentence_is_refused_by_its_name(watch):
    result = watch.cli("claims", "add", "k", "1", "--agent", "a", "--method", "m", "--counts", " ", status=2)
    assert "'--counts': it is blank" in result.stderr
    assert "after `list`" in watch.cli("claims", "--json", "list", status=2).stderr


def test_a_command_runs_in_its_cwd_and_is_started_again_for_its_turn_in_a_challenge(tmp_path):
    (tmp_path / "turns.sh").write_text(
        '[ -n "$OPS_CHALLENGE" ] && exec ops-console challenges accept "$OPS_CHALLENGE"\n'
        'ops-console challenges add "$OPS_TARGET" "It does not reproduce."\n'
    )
    with watching(tmp_path / "home", f'{QUICK}[review]\ncommand = "sh turns.sh"\ncwd = ".."') as own:
        own.cli("findings", "add", "Slow", "--agent", "scout")
        (challenge,) = eventually(lambda: own.rows(Challenge))
        own.cli("challenges", "answer", challenge.id, "--defend", "Try it cold.", "--agent", "scout")
        assert eventually(lambda: own.rows(Challenge, state="dropped"))
